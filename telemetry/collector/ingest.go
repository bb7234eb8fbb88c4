package collector

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/telemetry"
	"github.com/tickwatch/tickwatch/telemetry/internal/ndjson"
	"github.com/tickwatch/tickwatch/telemetry/internal/spool"
)

const (
	maxKeyBytes = 255
	maxParsing  = 8
	slotWait    = 5 * time.Second
)

// handler answers an error as a problem, whichever error handler Echo has.
func (c *Collector) handler(serve func(echo.Context) error) echo.HandlerFunc {
	return func(call echo.Context) error {
		err := serve(call)
		if err == nil || call.Response().Committed {
			return nil
		}
		refusal := fault.From(err)
		c.meters.refused.WithLabelValues(strconv.Itoa(int(refusal.Kind))).Inc()
		if refusal.Kind == fault.Internal {
			c.log.Error("a request failed", "route", call.Path(), "error", err)
		}
		fault.WriteProblem(call.Response(), err)
		return nil
	}
}

func (c *Collector) postTelemetry(call echo.Context) error {
	request := call.Request()
	if err := c.tokens.authorize(request, telemetryPermission, time.Now()); err != nil {
		return err
	}
	name := pathParameter(call, "stream")
	stream, ok := c.pipelines[telemetry.Stream(strings.ToLower(name))]
	if !ok {
		return fault.New(fault.NotFound, "there is no stream %.64q; choose from frames, network, shots, tickets", name)
	}
	key := request.Header.Get("Idempotency-Key")
	if len(key) > maxKeyBytes {
		return fault.New(fault.Malformed, "the Idempotency-Key is %d bytes long; the limit is %d", len(key), maxKeyBytes)
	}
	select {
	case c.parsing <- struct{}{}:
		defer func() { <-c.parsing }()
	case <-time.After(slotWait):
		return retryLater(time.Second, fault.New(fault.RateLimited, "the collector is already reading %d bodies", maxParsing))
	}
	body, err := openBody(call.Response(), request)
	if err != nil {
		return err
	}
	answer, duplicate, err := stream.ingest(body, key, time.Now())
	if err != nil {
		return err
	}
	if duplicate {
		call.Response().Header().Set("Idempotent-Replayed", "true")
	}
	return call.JSONBlob(http.StatusOK, answer)
}

// ingest returns the receipt, as JSON, once the body's good rows are on disk.
func (p *pipeline) ingest(body io.Reader, key string, now time.Time) (answer []byte, duplicate bool, err error) {
	entry, digest := spool.Entry{At: now}, sha256.New()
	if key != "" {
		sum := sha256.Sum256([]byte(key))
		entry.Key, body = spool.Digest(sum[:]), io.TeeReader(body, digest)
	}
	batch, err := p.parser.Parse(body, now)
	if err != nil {
		return nil, false, explainBody(err)
	}
	receipt, err := json.Marshal(batch.Receipt)
	if err != nil {
		return nil, false, err
	}
	receipt = append(receipt, '\n')
	entry.Body, entry.Answer = spool.Digest(digest.Sum(nil)), receipt
	entry.Rows, entry.Packed = batch.Receipt.Accepted, batch.Packed

	switch answer, duplicate, err = p.spool.Append(entry); {
	case errors.Is(err, spool.ErrKeyReused):
		return nil, false, fault.New(fault.Conflict, "this Idempotency-Key was used for a different body in the last 24 hours; give each batch its own")
	case errors.Is(err, spool.ErrFull):
		return nil, false, retryLater(longestRetry, fault.New(fault.Unavailable, "the collector's spool is full; it empties as ClickHouse takes the rows"))
	case err != nil:
		p.log.Error("the spool cannot be written", "error", err)
		return nil, false, retryLater(longestRetry, fault.Wrap(fault.Unavailable, err, "the collector cannot write to its spool"))
	case duplicate:
		p.meters.duplicates.Inc()
	default:
		p.count(batch)
		signal(p.wake)
	}
	return answer, duplicate, nil
}

func (p *pipeline) count(batch ndjson.Batch) {
	p.meters.accepted.Add(float64(batch.Receipt.Accepted))
	p.meters.rejected.Add(float64(len(batch.Receipt.Rejected) + batch.Receipt.RejectedUnlisted))
	p.meters.ignored.Add(float64(batch.IgnoredValues))
}

// pathParameter decodes what Echo leaves escaped when a path holds %2F or the like.
func pathParameter(call echo.Context, name string) string {
	value := call.Param(name)
	if decoded, err := url.PathUnescape(value); err == nil && call.Request().URL.RawPath != "" {
		return decoded
	}
	return value
}

func retryLater(after time.Duration, refusal *fault.Error) *fault.Error {
	refusal.RetryAfter = after
	return refusal
}
