package sheet

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says which comes first in a date such as 01/02/2026.
type DateOrder string

// The orders.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

// Times reads ISO times, local dates, Unix times and spreadsheets' day numbers.
type Times struct {
	// Zone is that of a time that names none. Without it such a time is ambiguous.
	Zone *time.Location
	// Order, if empty, goes by what Survey has seen.
	Order                DateOrder
	dayFirst, monthFirst bool
}

var (
	localDate = regexp.MustCompile(`^(\d\d?)([-./]) ?(\d\d?)[-./] ?(\d{4}|\d\d)\b`)
	// clock is the time of day and the zone, which follow a date.
	clock      = regexp.MustCompile(`(?:[T, ]+|, AT )(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)? ?([AP]M)? ?(Z|UTC|GMT|(?:UTC|GMT)?[-+]\d\d(?::?\d\d)?)?(?: UTC)?$`)
	errNotTime = errors.New("is not a time such as 2026-03-01T12:00:00Z")
)

// Survey learns from a cell whether days or months come first.
func (t *Times) Survey(cell string) {
	if len(cell) < 3 || !strings.ContainsAny(cell[1:3], "-./") {
		return
	}
	if date := localDate.FindStringSubmatch(cell); date != nil {
		t.dayFirst, t.monthFirst = t.dayFirst || digits(date[1]) > 12, t.monthFirst || digits(date[3]) > 12
	}
}

func digits(text string) int {
	number, _ := strconv.Atoi(text) // A pattern has matched it, or it is empty.
	return number
}

// Parse returns a cell's time.
func (t *Times) Parse(cell string) (time.Time, error) {
	if at, err := time.Parse(time.RFC3339, cell); err == nil {
		return at, nil
	}
	if number, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64); err == nil {
		return t.fromNumber(number)
	}
	text := strings.ToUpper(strings.Join(strings.Fields(cell), " "))
	found := clock.FindStringSubmatch(text)
	if found == nil {
		found = make([]string, 1+clock.NumSubexp())
	}
	day, err := t.date(strings.TrimSuffix(text, found[0]))
	if err != nil {
		return time.Time{}, err
	}
	hour, minute, second := digits(found[1]), digits(found[2]), digits(found[3])
	if hour > 23 || minute > 59 || second > 59 || (found[5] != "" && hour > 12) {
		return time.Time{}, errNotTime
	}
	if found[5] != "" {
		hour = hour%12 + map[string]int{"PM": 12}[found[5]]
	}
	fraction, _ := strconv.ParseFloat("0"+strings.Replace(found[4], ",", ".", 1), 64)
	wall := day.Add(time.Duration(hour*3600+minute*60+second)*time.Second + time.Duration(math.Round(fraction*1e9)))
	if found[6] == "" {
		return t.inZone(wall)
	}
	offset := strings.ReplaceAll(strings.TrimLeft(found[6], "ZUTCGM"), ":", "") + "00000"
	ahead := time.Duration(digits(offset[1:3])*60+digits(offset[3:5])) * time.Minute
	if offset[0] == '-' {
		ahead = -ahead
	}
	return wall.Add(-ahead), nil
}

func (t *Times) date(text string) (time.Time, error) {
	layouts := []string{"2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "Mon, 2 Jan 2006"}
	if date := localDate.FindStringSubmatch(text); date != nil && date[0] == text {
		first, second, order := digits(date[1]), digits(date[3]), t.Order
		switch {
		case order != "":
		case date[2] == "." || first == second || (t.dayFirst && !t.monthFirst):
			order = DayFirst
		case t.monthFirst && !t.dayFirst:
			order = MonthFirst
		default:
			return time.Time{}, ambiguous("could have the day or the month first; give --date-order dmy or --date-order mdy")
		}
		text, layouts = date[1]+"/"+date[3]+"/"+date[4], []string{"2/1/2006", "2/1/06"}
		if order == MonthFirst {
			layouts = []string{"1/2/2006", "1/2/06"}
		}
	}
	for _, layout := range layouts {
		if day, err := time.Parse(layout, text); err == nil {
			return day, nil
		}
	}
	return time.Time{}, errNotTime
}

// fromNumber tells the units apart by size, which is safe for this century.
func (t *Times) fromNumber(number float64) (time.Time, error) {
	const firstDay, lastDay, daysBefore1970 = 36_526, 73_050, 25_569
	if number >= firstDay && number <= lastDay {
		return t.inZone(time.UnixMilli(int64(math.Round((number - daysBefore1970) * 86_400_000))).UTC())
	}
	for _, perSecond := range []float64{1, 1e3, 1e6, 1e9} {
		if seconds := number / perSecond; seconds > 9e8 && seconds < 5e9 {
			return time.UnixMicro(int64(math.Round(seconds * 1e6))), nil
		}
	}
	return time.Time{}, errNotTime
}

// inZone takes a reading of a wall clock, given as if in UTC.
func (t *Times) inZone(wall time.Time) (time.Time, error) {
	if t.Zone == nil {
		return time.Time{}, ambiguous("names no time zone; give --zone UTC, or another such as --zone Europe/Berlin")
	}
	return time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), wall.Nanosecond(), t.Zone), nil
}
