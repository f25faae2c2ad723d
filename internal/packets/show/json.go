package show

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/gopacket/gopacket/layers"

	"github.com/dowse/dowse/internal/consume/jsonl"
	"github.com/dowse/dowse/internal/packets"
	"github.com/dowse/dowse/internal/packets/decode"
)

type packetLine struct {
	Type      string     `json:"type"`
	Time      int64      `json:"time"`
	Interface jsonl.Text `json:"interface,omitempty"`
	Direction string     `json:"direction,omitempty"`
	Length    int        `json:"length"`
	VLANs     []uint16   `json:"vlans,omitempty"`
	Protocol  string     `json:"protocol,omitempty"`
	From      endpoint   `json:"from"`
	To        endpoint   `json:"to"`
	TCP       *tcpFields `json:"tcp,omitempty"`
	Payload   *int       `json:"payload,omitempty"`
	Data      []byte     `json:"data,omitempty"`
}

type endpoint struct {
	MAC       string     `json:"mac,omitempty"`
	Address   netip.Addr `json:"address,omitzero"`
	Port      *uint16    `json:"port,omitempty"`
	PID       int        `json:"pid,omitempty"`
	Command   jsonl.Text `json:"comm,omitempty"`
	Container jsonl.Text `json:"container,omitempty"`
	Pod       jsonl.Text `json:"pod,omitempty"`
}

type tcpFields struct {
	Flags  string `json:"flags"`
	Seq    uint32 `json:"seq"`
	Ack    uint32 `json:"ack"`
	Window uint16 `json:"window"`
}

func ownedBy(o *packets.Owner) endpoint {
	if o == nil {
		return endpoint{}
	}
	return endpoint{PID: o.PID, Command: jsonl.Text(o.Command), Container: jsonl.Text(o.Container), Pod: jsonl.Text(o.Pod)}
}

func (s *Printer) writeJSON(p *packets.Packet) error {
	line := packetLine{Type: "packet", Time: p.Time.UnixNano(), Interface: jsonl.Text(p.Interface), Length: p.Length, From: ownedBy(p.From), To: ownedBy(p.To)}
	if s.Depth >= decode.Link {
		s.addLink(&line, p.Link)
	}
	if s.Depth >= decode.IP {
		line.From.Address, line.To.Address = s.Source, s.Destination
		line.Protocol = strings.ToLower(cmp.Or(protocolNames[s.Protocol], "ip-proto-"+strconv.Itoa(int(s.Protocol))))
	}
	if source, destination, ok := s.Ports(); ok {
		line.From.Port, line.To.Port = &source, &destination
	}
	if s.Depth == decode.Transport {
		if line.Payload = &s.Payload.Length; s.Protocol == layers.IPProtocolTCP {
			line.TCP = &tcpFields{string(s.tcpFlags()), s.TCP.Seq, s.TCP.Ack, s.TCP.Window}
		}
	}
	if s.Text || s.Hex > 0 || s.HexAndText > 0 {
		line.Data = p.Data
	}
	return json.NewEncoder(s.out).Encode(line)
}

func (s *Printer) addLink(line *packetLine, link packets.Link) {
	if link == packets.Ethernet {
		line.From.MAC, line.To.MAC = s.Ethernet.SrcMAC.String(), s.Ethernet.DstMAC.String()
	}
	if link.IsCooked() {
		if line.Direction = "in"; s.direction() == "Out" {
			line.Direction = "out"
		}
	}
	for _, tag := range s.Tags {
		line.VLANs = append(line.VLANs, tag.VLANIdentifier)
	}
	if line.Protocol = strings.ToLower(typeNames[s.Type]); line.Protocol == "" {
		line.Protocol = fmt.Sprintf("0x%04x", uint16(s.Type))
	}
}

// WriteCounts ends JSON with what the capture lost. Text has it on standard error alone.
func (s *Printer) WriteCounts(counts packets.Counts) (err error) {
	if s.JSON && counts.Dropped > 0 {
		_, err = fmt.Fprintf(s.out, `{"type":"loss","kind":"PACKET","count":%d,"message":"%[1]d packets dropped by kernel"}`+"\n", counts.Dropped)
	}
	return err
}
