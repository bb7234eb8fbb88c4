package intake

import (
	"bytes"
	"fmt"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

const (
	hidden          = "…"
	maxSampleValue  = 80
	maxSampleFields = 40
)

var (
	likeIPv4 = regexp.MustCompile(`\d{1,3}(\.\d{1,3}){3}`)
	likeIPv6 = regexp.MustCompile(`[0-9A-Fa-f]*(:[0-9A-Fa-f]*){2,}`)
)

// Scrub hides whatever looks like an IP address, and makes text fit to store.
func Scrub(text string) string {
	const manyGroups = 5 // A time of day with its zone has three colons.
	text = likeIPv6.ReplaceAllStringFunc(likeIPv4.ReplaceAllString(text, hidden), func(found string) string {
		if _, err := netip.ParseAddr(found); err == nil || strings.Contains(found, "::") || strings.Count(found, ":") >= manyGroups {
			return hidden
		}
		return found
	})
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func sampleValue(text string) string {
	// Scrubbed before the last cut, which could leave half an address.
	text = Scrub(fmt.Sprintf("%.*s", 2*maxSampleValue, text))
	if short := fmt.Sprintf("%.*s", maxSampleValue, text); short != text {
		return short + hidden
	}
	return text
}

// sampleLine shows a rejected line as far as it is JSON. An address may be in any
// form, so it leaves out the values of ip, of unknown fields, and of objects.
func (r *rowReader) sampleLine(line []byte) string {
	in := jsontext.NewDecoder(bytes.NewBuffer(line), jsontext.AllowDuplicateNames(true))
	if token, err := in.ReadToken(); err != nil || token.Kind() != '{' {
		return ""
	}
	var members []string
	for len(members) < maxSampleFields && in.PeekKind() == '"' {
		token, err := in.ReadToken()
		if err != nil {
			break
		}
		name, shown := token.String(), hidden
		value, err := in.ReadValue()
		known := r.field([]byte(name))
		switch {
		case err != nil || known == nil || known.Kind == table.Address || value.Kind() == '{':
		case value.Kind() == '"':
			text, _ := jsontext.AppendUnquote(nil, value)
			shown = strconv.Quote(sampleValue(string(text)))
		case !bytes.ContainsRune(value, '"'):
			shown = sampleValue(string(value))
		}
		if !nameable(name) {
			name = hidden
		}
		if members = append(members, strconv.Quote(name)+":"+shown); err != nil {
			break
		}
	}
	if in.PeekKind() != '}' {
		return "{" + strings.Join(members, ",") + " " + hidden
	}
	return "{" + strings.Join(members, ",") + "}"
}

// sampleRow shows a rejected row of a binary batch as the JSON that it stands for.
func (r *rowReader) sampleRow() string {
	var members []string
	for i, column := range r.layout.Columns {
		value := &r.row[i]
		if !value.Known || column.Derived {
			continue
		}
		var shown any = value.Int
		switch column.Kind {
		case table.Time, table.OptionalTime:
			shown = strconv.Quote(time.UnixMilli(value.Int).UTC().Format(time.RFC3339))
		case table.Text, table.Label:
			shown = strconv.Quote(sampleValue(string(value.Text)))
		case table.Amount, table.Number:
			shown = value.Float
		case table.Histogram, table.Amounts:
			shown = hidden
		default:
		}
		members = append(members, fmt.Sprintf("%q:%v", column.Name, shown))
	}
	return "{" + strings.Join(members, ",") + "}"
}
