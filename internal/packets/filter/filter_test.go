package filter

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/bpf"

	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/packettest"
)

func init() {
	lookUpHost = func(name string) ([]netip.Addr, error) {
		if name != "db-1.example" {
			return nil, errors.New("no such host")
		}
		return []netip.Addr{netip.MustParseAddr("::ffff:10.1.2.3"), netip.MustParseAddr("fe80::b")}, nil
	}
}

var ethernet = Target{Link: packets.Ethernet, Snap: 100}

func TestMistakes(t *testing.T) {
	// The word at fault is between braces.
	for marked, want := range map[string]string{
		"tcp {prot} 80":                  "did you mean port?",
		"{tpc} port 80":                  "did you mean tcp?",
		"{TCP}":                          "did you mean tcp?",
		"port 80 and {hots} a":           "did you mean host?",
		"tcp port{}":                     "expected a port, not the end",
		"tcp and {or} udp":               "expected a test",
		"port 80 {host} 10.0.0.1":        `expected "and" or "or"`,
		"{10.0.0.1}":                     "put host, net or port",
		"{tcp.port} == 80":               "Wireshark",
		"net 10.0.0.0/{icmp6-echo}":      "from 0 to 32",
		"port {65536}":                   "from 0 to 65535",
		"port {80-90}":                   "portrange",
		"portrange 80-{99999}":           "from 0 to 65535",
		"port 80{,}443":                  "with or",
		"port {nonesuch}":                "give its number",
		"{“}tcp”":                        "quotes",
		"host {10.0.0.256}":              "four numbers",
		"host {10.0.0.1:80}":             "a port goes apart",
		"host {10.0.0.1.80}":             "a port goes apart",
		"host 10.0.0.1 or {80}":          "put port",
		"host {1::2::3}":                 "not an IPv6 address",
		"host {02:00:00:00:00:0a}":       "ether host",
		"host {nowhere.example}":         "no host named",
		"host {10.0.0.0/8}":              "write net",
		"net {10.0.0.1/8}":               "the network is 10.0.0.0",
		"net 10.0.0.0/{33}":              "from 0 to 32",
		"ip host {::1}":                  "not an address of ip",
		"{tcp} host 10.0.0.1":            `put "and"`,
		"{icmp} port 1":                  "has no ports",
		"ether host {1:2:3}":             "not an Ethernet address",
		"ip proto {arp}":                 "write arp by itself",
		"vlan {4096}":                    "from 0 to 4095",
		"{mpls}":                         "not supported",
		"{inbound}":                      "-i any",
		"{(}tcp or udp":                  "not closed",
		"tcp{)}":                         "closes nothing",
		"tcp[13] & 2{}":                  "expected a comparison",
		"tcp[13:{3}] = 0":                "1, 2 or 4",
		"tcp[{-1}] = 0":                  "an offset",
		"tcp[13] & {tcp-synn} != 0":      "did you mean tcp-syn?",
		"{tpc}[13] = 0":                  "did you mean tcp?",
		"len / {(2 - 2)} = 0":            "divides by zero",
		"len << {32} = 0":                "31 bits",
		"len > {4294967296}":             "from 0 to 4294967295",
		"len > {20-4}":                   "put spaces",
		strings.Repeat("(", 200) + "{(}": "nested",
	} {
		text := strings.NewReplacer("{", "", "}", "").Replace(marked)
		_, err := Compile(text, ethernet)
		mistake, ok := errors.AsType[*Error](err)
		if !ok || !strings.Contains(mistake.Message, want) || text[:mistake.Start]+"{"+text[mistake.Start:mistake.End]+"}"+text[mistake.End:] != marked {
			t.Errorf("%s: want %q, got %v", marked, want, err)
		}
	}
}

func TestMistakeIsShownInItsLine(t *testing.T) {
	_, err := Compile("tcp # é\r\nand\tprot 80\r\n", ethernet)
	want := "filter, line 2: \"prot\" is not a word of the filter language; did you mean port?\n    and prot 80\n        ^^^^"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		strings.Repeat(" ", MostText+1):                                                      "longer than",
		"port 1" + strings.Repeat(" or 2", 10000):                                            "4096 instructions",
		strings.Repeat("ip[0] + (ip[1] + (", 10) + "len" + strings.Repeat("))", 10) + " = 0": "nested too deeply",
		strings.Repeat("-", 1000) + "1 = 1":                                                  "operands",
	} {
		if _, err := Compile(text, ethernet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: want %q, got %v", text, want, err)
		}
	}
}

// These are what tcpdump refuses or gets wrong, or would ask a name server about.
func TestSameAsPlainerFilter(t *testing.T) {
	c := capture{all: packettest.Packets(packets.Ethernet)}
	for text, plain := range map[string]string{
		"host db-1.example":         "host 10.1.2.3 or fe80::b",
		"ip6 host db-1.example":     "host fe80::b",
		"ip proto tcp":              "ip and tcp",
		"# a note\rudp":             "udp",
		"src 10.0.0.0/8":            "src net 10",
		"ip[0] + udp[0] > 0":        "udp[0] >= 0",
		"tcp[13-1] > 0x50":          "tcp[12] > 0x50",
		"tcp\u00a0port 80 # a note": "tcp port 80",
	} {
		got, err := c.ours(text)
		if want, _ := c.ours(plain); err != nil || len(want) == 0 || !slices.Equal(got, want) {
			t.Errorf("%s: got %v %v, want %v", text, got, err, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, text := range listedFilters(f) {
		f.Add(text, uint8(0))
	}
	links := []packets.Link{packets.Ethernet, packets.Cooked2, packets.Raw, packets.Null, packets.IPv6, 999}
	all := packettest.Packets(packets.Ethernet)
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		target := Target{Link: links[int(choice/2)%len(links)], Kernel: choice%2 == 1, Snap: 1}
		program, err := Compile(text, target)
		if err != nil {
			_ = err.Error()
			return
		}
		if _, err := program.Listing(1); err != nil {
			t.Fatal(err)
		}
		if target.Kernel {
			return
		}
		vm, err := bpf.NewVM(program)
		for i := 0; i < len(all) && err == nil; i++ {
			_, err = vm.Run(all[i].Data)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
