// Package ident checks and makes the ids of matches, players, builds and the like.
package ident

import (
	"crypto/rand"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tickwatch/tickwatch/internal/fault"
)

// MaxBytes is the longest id.
const MaxBytes = 128

// Check refuses an id that is empty, too long or not printable text. Ids are
// chosen by studios, so any other character may appear in one.
func Check(field, id string) error {
	switch {
	case id == "":
		return fault.AtField(field, "must not be empty")
	case len(id) > MaxBytes:
		return fault.AtField(field, "is %d bytes long; the limit is %d", len(id), MaxBytes)
	case !utf8.ValidString(id) || strings.ContainsFunc(id, unicode.IsControl):
		return fault.AtField(field, "must be UTF-8 text without control characters")
	case strings.TrimSpace(id) != id:
		return fault.AtField(field, "must not start or end with a space")
	case id == "." || id == "..":
		return fault.AtField(field, "must not be %q, which no URL can name", id)
	}
	return nil
}

// New returns a random id of 80 bits that starts with prefix.
func New(prefix string) string {
	return prefix + "-" + strings.ToLower(rand.Text()[:16])
}
