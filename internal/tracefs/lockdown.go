package tracefs

import (
	"os"
	"strings"
)

// Lockdown describes the kernel's lockdown, if there is one.
func Lockdown() string {
	modes, _ := os.ReadFile("/sys/kernel/security/lockdown") // absent unless the kernel can be locked down
	_, rest, _ := strings.Cut(string(modes), "[")
	mode, _, _ := strings.Cut(rest, "]")
	if mode == "" || mode == "none" {
		return ""
	}
	return "the kernel is in " + mode + " lockdown, which lifts only by booting without it (often by turning off Secure Boot)"
}
