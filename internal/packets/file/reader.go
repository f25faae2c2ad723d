// Package file reads captures in pcap and pcapng, and writes them in pcapng.
package file

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/dowse/dowse/internal/packets"
)

// How files begin.
const (
	gzipMagic = "\x1f\x8b"
	// Those of pcap tell its byte order, and whether its times are in microseconds or nanoseconds.
	bigMicro, littleMicro = "\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1"
	bigNano, littleNano   = "\xa1\xb2\x3c\x4d", "\x4d\x3c\xb2\xa1"
	// These come of saving or copying one as text.
	utf16Mark, utf8Mark, sectionWithCRLF = "\xff\xfe", "\xef\xbb\xbf", "\r\n\r\r"
)

// Reader reads one capture, which may be compressed with gzip.
type Reader struct {
	// Source describes the first interface.
	Source Source

	name   string
	pcap   *pcapgo.Reader
	ng     *pcapgo.NgReader
	owners map[string]*packets.Owner
	packet packets.Packet
	read   int

	ahead    bool // the first packet has been read, or has failed, and is not yet given
	firstErr error

	latest  []packets.Counts // of each interface in the current section
	earlier packets.Counts
}

// NewReader reads as far as the first packet. The name is for messages.
func NewReader(name string, in io.Reader) (*Reader, error) {
	r := &Reader{name: name, owners: map[string]*packets.Owner{}, Source: Source{Link: packets.Ethernet, Snap: packets.MostSnap}}
	buffered := bufio.NewReaderSize(in, 64<<10)
	start, err := buffered.Peek(4)
	if bytes.HasPrefix(start, []byte(gzipMagic)) {
		var plain *gzip.Reader
		if plain, err = gzip.NewReader(buffered); err != nil {
			return nil, r.explain(err)
		}
		buffered = bufio.NewReaderSize(plain, 64<<10)
		start, err = buffered.Peek(4)
	}
	switch string(start) {
	case sectionType:
		r.ng, err = pcapgo.NewNgReader(&checkedBlocks{in: buffered}, pcapgo.NgReaderOptions{
			WantMixedLinkType: true, StatisticsCallback: r.noteCounts,
			SectionEndCallback: func([]pcapgo.NgInterface, pcapgo.NgSectionInfo) { r.earlier, r.latest = r.Counts(), nil },
		})
	case bigMicro, littleMicro, bigNano, littleNano:
		if r.pcap, err = pcapgo.NewReader(buffered); err == nil {
			r.pcap.SetSnaplen(packets.MostSnap)
			r.Source.Link = linkOf(uint16(r.pcap.LinkType()))
		}
	default:
		return nil, r.notCapture(start, err)
	}
	if err != nil {
		return nil, r.explain(err)
	}
	if r.ahead, r.firstErr = true, r.advance(); r.ng != nil {
		if first, err := r.ng.Interface(0); err == nil {
			r.Source.Interface, r.Source.Link = first.Name, linkOf(uint16(first.LinkType))
		}
	}
	return r, nil
}

// linkOf allows for the numbers that some systems have written for raw IP.
func linkOf(number uint16) packets.Link {
	const rawOnMost, rawOnOpenBSD = 12, 14
	if number == rawOnMost || number == rawOnOpenBSD {
		return packets.Raw
	}
	return packets.Link(number)
}

func (r *Reader) notCapture(start []byte, err error) error {
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return r.explain(err)
	case len(start) == 0:
		return fmt.Errorf("%s is empty", r.name)
	case bytes.HasPrefix(start, []byte(utf16Mark)), bytes.HasPrefix(start, []byte(utf8Mark)), string(start) == sectionWithCRLF:
		return fmt.Errorf("%s was saved or copied as text, which spoils a capture; write it with -w, and copy it as binary", r.name)
	}
	return fmt.Errorf("%s is not a capture in pcap or pcapng; make one with -w, and unpack it if it is compressed other than by gzip", r.name)
}

func (r *Reader) explain(err error) error {
	where := "before its first packet"
	if r.read > 0 {
		where = fmt.Sprintf("after packet %d", r.read)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", r.name, cause.Err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%s is cut short %s; it may be still being written, or only partly copied", r.name, where)
	}
	return fmt.Errorf("%s is damaged %s: %w", r.name, where, err)
}

// Next returns a packet, which is valid until the next call, or io.EOF after the last.
func (r *Reader) Next() (*packets.Packet, error) {
	err := r.firstErr
	if !r.ahead {
		err = r.advance()
	}
	if r.ahead = false; err != nil {
		return nil, err
	}
	return &r.packet, nil
}

func (r *Reader) advance() (err error) {
	var info gopacket.CaptureInfo
	r.packet = packets.Packet{Link: r.Source.Link}
	if r.pcap != nil {
		if r.packet.Data, info, err = r.pcap.ZeroCopyReadPacketData(); errors.Is(err, io.EOF) && info.CaptureLength > 0 {
			err = io.ErrUnexpectedEOF
		}
	} else {
		info, err = r.advanceNg()
	}
	switch {
	case errors.Is(err, io.EOF):
		return io.EOF
	case err != nil:
		return r.explain(err)
	case info.CaptureLength > min(info.Length, packets.MostSnap):
		return r.explain(fmt.Errorf("a packet of %d bytes is said to have %d", info.Length, info.CaptureLength))
	case info.Timestamp.IsZero():
		info.Timestamp = time.Unix(0, 0)
	}
	r.packet.Time, r.packet.Length = info.Timestamp.Local(), info.Length
	r.read++
	return nil
}

func (r *Reader) advanceNg() (info gopacket.CaptureInfo, err error) {
	var options pcapgo.NgPacketOptions
	if r.packet.Data, info, options, err = r.ng.ZeroCopyReadPacketDataWithOptions(); err != nil {
		return info, err
	}
	on, err := r.ng.Interface(info.InterfaceIndex)
	r.packet.Link, r.packet.Interface = linkOf(uint16(on.LinkType)), on.Name
	r.readOwners(options.Comments)
	return info, err
}

func (r *Reader) noteCounts(id int, statistics pcapgo.NgInterfaceStatistics) {
	r.latest = append(r.latest, make([]packets.Counts, max(id+1-len(r.latest), 0))...)
	if statistics.PacketsDropped != pcapgo.NgNoValue64 {
		r.latest[id].Dropped = statistics.PacketsDropped
	}
	if statistics.PacketsReceived != pcapgo.NgNoValue64 {
		r.latest[id].Received = statistics.PacketsReceived
	}
}

// Counts is what the file has said so far of its capture.
func (r *Reader) Counts() packets.Counts {
	total := r.earlier
	for _, counts := range r.latest {
		total.Received += counts.Received
		total.Dropped += counts.Dropped
	}
	return total
}
