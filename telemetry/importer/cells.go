package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tickwatch/tickwatch/internal/sheet"
	"github.com/tickwatch/tickwatch/telemetry/internal/table"
)

// rounded is what a spreadsheet makes of a long id.
var rounded = regexp.MustCompile(`^\d[.,]\d+E\+\d\d$`)

// appendCell writes a cell as the JSON that a field of its kind takes.
func (c *converter) appendCell(kind table.Kind, cell string) (err error) {
	switch kind {
	case table.Text, table.Label, table.Address:
		if strings.Contains(cell, "E+") && rounded.MatchString(cell) {
			return errors.New("was rounded by a spreadsheet; format the column as text, and save it again")
		}
		c.json, err = jsontext.AppendQuote(c.json, cell)
	case table.Time, table.OptionalTime:
		var at time.Time
		at, err = c.times.Parse(cell)
		c.json = append(at.UTC().AppendFormat(append(c.json, '"'), "2006-01-02T15:04:05.999Z"), '"')
	case table.Flag:
		var flag bool
		flag, err = sheet.Flag(cell)
		c.json = strconv.AppendBool(c.json, flag)
	case table.ASN:
		err = c.appendNumber(strings.TrimSpace(strings.TrimPrefix(strings.ToUpper(cell), "AS")))
	case table.Durations:
		err = c.appendList(cell)
	case table.Histogram, table.Amounts:
		err = c.appendJSON(cell)
	default:
		err = c.appendNumber(cell)
	}
	return err
}

func (c *converter) appendNumber(cell string) error {
	number, err := c.numbers.Parse(cell)
	c.json = strconv.AppendFloat(c.json, number, 'f', -1, 64)
	return err
}

// appendList takes JSON, or numbers apart by semicolons, bars or spaces.
func (c *converter) appendList(cell string) error {
	if strings.HasPrefix(cell, "[") {
		return c.appendJSON(cell)
	}
	if strings.Contains(cell, ",") {
		return errors.New("must be a list in brackets, such as [1200, 1350], or have spaces between its numbers")
	}
	c.json = append(c.json, '[')
	for _, entry := range strings.FieldsFunc(cell, func(r rune) bool { return r == ';' || r == '|' || r == ' ' }) {
		if err := c.appendNumber(entry); err != nil {
			return err
		}
		c.json = append(c.json, ',')
	}
	c.json = append(bytes.TrimSuffix(c.json, []byte(",")), ']')
	return nil
}

// appendJSON also takes the single quotes of Python and ClickHouse.
func (c *converter) appendJSON(cell string) error {
	if !strings.Contains(cell, `"`) {
		cell = strings.ReplaceAll(cell, "'", `"`)
	}
	out := bytes.NewBuffer(c.json)
	if json.Compact(out, []byte(cell)) != nil {
		return errors.New("is not JSON")
	}
	c.json = out.Bytes()
	return nil
}
