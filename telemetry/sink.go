package telemetry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry/internal/wire"
)

const (
	requestTimeout  = 30 * time.Second
	maxReceiptBytes = 1 << 20
	// Senders that share a sink would otherwise open a connection for each batch.
	maxIdleConnections = 32
)

// Sink takes batches of rows.
type Sink interface {
	// Send delivers NDJSON rows. The key is the batch's identity: sending the
	// same batch under it again changes no count. Send does not keep rows.
	Send(ctx context.Context, stream Stream, key string, rows []byte) (Receipt, error)
}

// BinarySink is a Sink whose Send takes binary batches too. An Emitter sends it those.
type BinarySink interface {
	Sink
	TakesBinary()
}

// Receipt says what became of a batch.
type Receipt struct {
	Accepted int `json:"accepted"`
	// Rejected lists the first refused lines, and RejectedUnlisted counts the rest.
	Rejected         []Rejection `json:"rejected"`
	RejectedUnlisted int         `json:"rejected_unlisted,omitzero"`
	// IgnoredFields names the first few fields that the stream does not have.
	IgnoredFields []string `json:"ignored_fields,omitempty"`
	// Capped counts, by field, the values that were stored under the overflow label.
	Capped map[string]int `json:"capped,omitempty"`
}

// Rejection is one refused line. Lines count from 1, blank ones included; in a
// binary batch they are rows.
type Rejection struct {
	Line  int    `json:"line"`
	Error string `json:"error"`
}

// CollectorSink is the Sink that posts to a collector.
type CollectorSink struct {
	url, token string
	client     *http.Client
}

// NewCollectorSink returns a sink for the collector at url.
func NewCollectorSink(url, token string) *CollectorSink {
	return &CollectorSink{url: strings.TrimRight(url, "/"), token: token, client: newClient()}
}

// TakesBinary makes this a BinarySink.
func (*CollectorSink) TakesBinary() {}

// Send posts one batch, once. A refusal is an error of the status's kind.
func (s *CollectorSink) Send(ctx context.Context, stream Stream, key string, rows []byte) (Receipt, error) {
	target := s.url + "/v1/telemetry/" + url.PathEscape(string(stream))
	// The transport may still read the body after an early answer.
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target, bytes.NewReader(bytes.Clone(rows)))
	if err != nil {
		return Receipt{}, fmt.Errorf("collector URL: %w", err)
	}
	request.Header.Set("Content-Type", "application/x-ndjson")
	if bytes.HasPrefix(rows, []byte(wire.Magic)) {
		request.Header.Set("Content-Type", "application/vnd.tickwatch.batch")
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return Receipt{}, fault.Wrap(fault.Unavailable, err, "the collector cannot be reached")
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode/100 != 2 {
		return Receipt{}, fault.FromResponse(response)
	}
	var receipt Receipt
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReceiptBytes)).Decode(&receipt); err != nil {
		return Receipt{}, fault.Wrap(fault.Unavailable, err, "%s did not answer as a collector does", s.url)
	}
	return receipt, nil
}

// newClient follows no redirect: that would turn a POST into a GET, whose
// success would pass for an acknowledgement.
func newClient() *http.Client {
	transport := http.DefaultTransport
	if standard, ok := transport.(*http.Transport); ok {
		standard = standard.Clone()
		standard.MaxIdleConnsPerHost, transport = maxIdleConnections, standard
	}
	return &http.Client{
		Transport:     transport,
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}
