package collector

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/tickwatch/tickwatch/internal/fault"
)

const (
	maxBodyBytes     = 32 << 20
	maxUnzippedBytes = 64 << 20
	bodyTimeout      = 30 * time.Second
	gzipMagic        = "\x1f\x8b"
)

// openBody returns the body unzipped, bounded in size and time. Gzip is
// recognised by its first bytes, since people post .gz files without the header.
func openBody(w http.ResponseWriter, request *http.Request) (io.Reader, error) {
	encoding := strings.ToLower(request.Header.Get("Content-Encoding"))
	claimsGzip := encoding == "gzip" || encoding == "x-gzip"
	switch {
	case !claimsGzip && encoding != "" && encoding != "identity":
		return nil, fault.New(http.StatusUnsupportedMediaType, "Content-Encoding %.32q is not supported; send gzip or plain NDJSON", encoding)
	case strings.HasPrefix(request.Header.Get("Content-Type"), "multipart/"):
		return nil, fault.New(http.StatusUnsupportedMediaType, "send the rows as the body itself, as curl --data-binary does, not as a form upload")
	}
	limited, err := limitBody(w, request, maxBodyBytes)
	if err != nil {
		return nil, err
	}
	body := bufio.NewReader(limited)
	start, err := body.Peek(len(gzipMagic))
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, explainBody(err)
	case string(start) != gzipMagic && claimsGzip:
		return nil, fault.New(fault.Malformed, "Content-Encoding says gzip, but the body is not gzipped")
	case string(start) != gzipMagic:
		return body, nil
	}
	unzipped, err := gzip.NewReader(body)
	if err != nil {
		return nil, explainBody(err)
	}
	return http.MaxBytesReader(nil, unzipped, maxUnzippedBytes), nil
}

// limitBody refuses by the declared length if it can, before reading anything.
func limitBody(w http.ResponseWriter, request *http.Request, limit int64) (io.Reader, error) {
	if request.ContentLength > limit {
		return nil, explainBody(&http.MaxBytesError{Limit: limit})
	}
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTimeout)) // Not every writer has deadlines.
	return http.MaxBytesReader(w, request.Body, limit), nil
}

// explainBody words a failure to read a body for its sender.
func explainBody(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		return refusal
	}
	tooLarge, ok := errors.AsType[*http.MaxBytesError](err)
	switch {
	case ok && tooLarge.Limit == maxUnzippedBytes:
		return fault.New(fault.TooLarge, "the body unzips to more than %d bytes; send it in parts", tooLarge.Limit)
	case ok:
		return fault.New(fault.TooLarge, "the body is larger than %d bytes", tooLarge.Limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fault.Wrap(http.StatusRequestTimeout, err, "the body did not arrive within %s", bodyTimeout)
	default:
		return fault.Wrap(fault.Malformed, err, "the body is cut short or its gzip is damaged; none of it was kept")
	}
}
