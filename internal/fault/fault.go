// Package fault gives errors a kind and a message that is safe to show.
//
// Any other error is internal: it is logged, and the caller is told only that
// something failed.
package fault

import (
	"errors"
	"fmt"
	"net/http"
	"time"
)

// Kind says whose problem an error is. Its value is the HTTP status.
type Kind int

// The kinds of error.
const (
	Malformed    Kind = http.StatusBadRequest
	Unauthorized Kind = http.StatusUnauthorized
	Forbidden    Kind = http.StatusForbidden
	NotFound     Kind = http.StatusNotFound
	Conflict     Kind = http.StatusConflict
	TooLarge     Kind = http.StatusRequestEntityTooLarge
	Invalid      Kind = http.StatusUnprocessableEntity
	RateLimited  Kind = http.StatusTooManyRequests
	Internal     Kind = http.StatusInternalServerError
	Unavailable  Kind = http.StatusServiceUnavailable
)

// Error has public text and, optionally, a private cause.
type Error struct {
	Kind    Kind
	Message string
	// Field is the path of the input at fault, such as rating_window[2].after_s.
	Field      string
	RetryAfter time.Duration
	Cause      error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Public() + ": " + e.Cause.Error()
	}
	return e.Public()
}

func (e *Error) Unwrap() error { return e.Cause }

// Public is the text for whoever made the request.
func (e *Error) Public() string {
	if e.Field != "" {
		return e.Field + ": " + e.Message
	}
	return e.Message
}

// New returns an error of the given kind.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// Wrap is New with a private cause.
func Wrap(kind Kind, cause error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...), Cause: cause}
}

// AtField refuses one field of the input.
func AtField(field, format string, args ...any) *Error {
	return &Error{Kind: Invalid, Field: field, Message: fmt.Sprintf(format, args...)}
}

// From returns the Error inside err, or an Internal one that hides it.
func From(err error) *Error {
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return Wrap(Internal, err, "something went wrong on our side; the log has the cause")
}

// Is reports whether err is of the given kind.
func Is(err error, kind Kind) bool {
	return err != nil && From(err).Kind == kind
}
