package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	protobuf       = "application/x-protobuf"
	sendLimit      = 10 * time.Second
	maxAnswer      = 64 << 10
	longestRefusal = 15 * time.Minute // of a Retry-After
)

type outcome string

const (
	accepted       outcome = "accepted"
	partlyRejected outcome = "partly_rejected"
	rejected       outcome = "rejected"
	retried        outcome = "retried"
	dropped        outcome = "dropped"
)

type answer struct {
	outcome    outcome
	reason     string
	retryAfter time.Duration
}

// send tries once. The specification has a client retry if there is no answer, or one of four statuses.
func (d *destination) send(ctx context.Context, r request) answer {
	ctx, cancel := context.WithTimeout(ctx, sendLimit)
	defer cancel()
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, d.url.String(), bytes.NewReader(r))
	if err != nil {
		return answer{outcome: rejected, reason: err.Error()}
	}
	post.Header.Set("User-Agent", "dowse")
	for name, value := range d.headers {
		post.Header.Set(name, value)
	}
	post.Header.Set("Content-Type", protobuf)
	post.Header.Set("Content-Encoding", "gzip")
	response, err := (&http.Client{CheckRedirect: keepMethod}).Do(post)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return answer{outcome: retried, reason: failure.Err.Error()}
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswer)) // the status has decided
	isProtobuf := strings.HasPrefix(response.Header.Get("Content-Type"), protobuf)
	if response.StatusCode/100 == 2 {
		const partialSuccess, rejectedPoints, errorMessage = 1, 1, 2
		_, partial := field(body, partialSuccess)
		if points, _ := field(partial, rejectedPoints); points > 0 && isProtobuf {
			_, message := field(partial, errorMessage)
			return answer{outcome: partlyRejected, reason: fmt.Sprintf("%d points were rejected: %.300s", points, message)}
		}
		return answer{outcome: accepted}
	}
	if isProtobuf {
		const statusMessage = 2
		_, body = field(body, statusMessage)
	}
	a := answer{outcome: rejected, reason: fmt.Sprintf("%s: %.300s", response.Status, bytes.TrimSpace(body))}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		a.outcome, a.retryAfter = retried, min(retryAfter(response.Header.Get("Retry-After")), longestRefusal)
	}
	return a
}

// keepMethod refuses a redirection that would drop the metrics, and then look like success.
func keepMethod(next *http.Request, before []*http.Request) error {
	if next.Method != http.MethodPost || len(before) >= 10 {
		return http.ErrUseLastResponse
	}
	return nil
}

func retryAfter(header string) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // zero leaves it to the backoff
	return time.Duration(seconds) * time.Second
}

// field returns a number or the bytes of a message's field, and neither if it is absent or damaged.
func field(message []byte, wanted protowire.Number) (number uint64, content []byte) {
	for len(message) > 0 {
		tag, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			break
		}
		if value := message[protowire.SizeTag(tag):size]; tag == wanted && kind == protowire.VarintType {
			number, _ = protowire.ConsumeVarint(value)
		} else if tag == wanted && kind == protowire.BytesType {
			content, _ = protowire.ConsumeBytes(value)
		}
		message = message[size:]
	}
	return number, content
}
