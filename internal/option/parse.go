package option

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

func parseSwitch(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "", "yes", "enable", "enabled", "true", "on", "set", "1":
		return true, nil
	case "no", "disable", "disabled", "false", "off", "unset", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off; give the name alone to turn it on", text)
}

func parseCount(text string, low, high int) (int, error) {
	n, err := strconv.ParseInt(text, 0, 64)
	if err != nil || n < int64(low) || n > int64(high) {
		return 0, fmt.Errorf("needs a whole number from %d to %d, not %q", low, high, text)
	}
	return int(n), nil
}

func parseSize(text string, low, high int) (int, error) {
	digits, shift := text, 0
	if text != "" {
		if unit := strings.IndexByte("kmgt", text[len(text)-1]|0x20); unit >= 0 {
			digits, shift = text[:len(text)-1], 10*(unit+1)
		}
	}
	n, err := strconv.ParseInt(digits, 0, 64)
	if err != nil || n < 0 {
		return 0, fmt.Errorf("needs a size such as 512, 64k or 4m, not %q", text)
	}
	if n > int64(high)>>shift || n<<shift < int64(low) {
		return 0, fmt.Errorf("%s is not between %s and %s", text, FormatSize(low), FormatSize(high))
	}
	return int(n << shift), nil
}

// FormatSize writes a size as options take it.
func FormatSize(n int) string {
	unit := ""
	for _, larger := range []string{"k", "m", "g", "t"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		n, unit = n/1024, larger
	}
	return strconv.Itoa(n) + unit
}

// ParseRate reads an interval such as 10ms, or a frequency such as 97 or 97hz, as the interval.
func ParseRate(text string) (time.Duration, error) {
	suffix := strings.TrimLeft(text, "0123456789")
	n, err := strconv.ParseInt(text[:len(text)-len(suffix)], 10, 64)
	invalid := fmt.Errorf("needs a rate such as 100hz or an interval such as 10ms, not %q", text)
	if err != nil || n == 0 {
		return 0, invalid
	}
	var unit time.Duration
	switch strings.ToLower(suffix) {
	case "", "hz":
		return max(time.Second/time.Duration(n), time.Nanosecond), nil
	case "ns", "nsec":
		unit = time.Nanosecond
	case "us", "usec":
		unit = time.Microsecond
	case "ms", "msec":
		unit = time.Millisecond
	case "s", "sec":
		unit = time.Second
	case "m", "min":
		unit = time.Minute
	case "h", "hour":
		unit = time.Hour
	case "d", "day":
		unit = 24 * time.Hour
	}
	if unit == 0 || n > math.MaxInt64/int64(unit) {
		return 0, invalid
	}
	return time.Duration(n) * unit, nil
}

func parseChoice(text string, choices []string) (string, error) {
	if !slices.Contains(choices, text) {
		return "", fmt.Errorf("needs one of %s, not %q", strings.Join(choices, ", "), text)
	}
	return text, nil
}

func parseText(text string) (string, error) {
	if text == "" {
		return "", errors.New("needs a value: NAME=VALUE")
	}
	return text, nil
}

// ParsePercentage reads a number and its % sign, as a fraction of one.
func ParsePercentage(text string) (float64, error) {
	number, signed := strings.CutSuffix(strings.TrimSpace(text), "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	switch {
	case err != nil || !(percent >= 0):
		return 0, errors.New("write a percentage, such as 5%")
	case !signed && percent != 0:
		return 0, fmt.Errorf("%s could be a fraction or a percentage; write a percentage with its sign, such as 5%%", number)
	}
	return percent / 100, nil
}

func parseShare(text string) (float64, error) {
	share, err := ParsePercentage(text)
	if err == nil && (share == 0 || share > 1) {
		err = errors.New("write a percentage above 0 and up to 100, such as 5%")
	}
	return share, err
}
