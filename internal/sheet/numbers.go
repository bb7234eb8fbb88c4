package sheet

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// AmbiguousError is a value with two readings, which only an option can settle.
type AmbiguousError struct{ error }

func ambiguous(format string, args ...any) error { return AmbiguousError{fmt.Errorf(format, args...)} }

// Numbers reads numbers with a decimal point or comma. Only one such as 1,234
// needs to know which is in use.
type Numbers struct {
	// Mark is '.' or ',', or zero to go by what Survey has seen.
	Mark         byte
	point, comma bool
}

var (
	grouping = strings.NewReplacer(" ", "", "\u00a0", "", "\u202f", "", "\u2009", "", "'", "", "’", "", ".", "", ",", "")
	// either could have three decimals, or be in thousands.
	either  = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}(\D\d{2,3})*\D\d{3}$`)
)

// markOf returns the decimal mark that a number shows, or zero.
func markOf(cell string) byte {
	last := strings.LastIndexAny(cell, ".,")
	switch {
	case last < 0, len(cell)-last == 4 && either.MatchString(cell):
		return 0
	case strings.IndexByte(cell, cell[last]) < last: // Only the thousands' mark can repeat.
		return '.' + ',' - cell[last]
	}
	return cell[last]
}

// Survey learns from a cell which mark is in use.
func (n *Numbers) Survey(cell string) {
	if mark := markOf(cell); (mark == '.' && !n.point) || (mark == ',' && !n.comma) {
		if _, err := n.Parse(cell); err == nil {
			n.point, n.comma = n.point || mark == '.', n.comma || mark == ','
		}
	}
}

// Undecided reports whether no surveyed cell showed a mark.
func (n *Numbers) Undecided() bool { return !n.point && !n.comma }

// Parse returns a cell's number.
func (n *Numbers) Parse(cell string) (float64, error) {
	if whole, err := strconv.Atoi(cell); err == nil {
		return float64(whole), nil
	}
	mark := markOf(cell)
	if mark == 0 && either.MatchString(cell) {
		var err error
		if mark, err = n.markFor(cell); err != nil {
			return 0, err
		}
	}
	whole, fraction, _ := strings.Cut(strings.Replace(cell, "−", "-", 1), string(rune(cmp.Or(mark, '.'))))
	if strings.ContainsAny(whole, ".,'’ \u00a0\u202f\u2009") {
		if !grouped.MatchString(whole) {
			return 0, errNotNumber
		}
		whole = grouping.Replace(whole)
	}
	if fraction != "" {
		whole += "." + fraction
	}
	number, err := strconv.ParseFloat(whole, 64)
	if err != nil || math.IsInf(number, 0) || math.IsNaN(number) || strings.ContainsAny(whole, "xX_") {
		return 0, errNotNumber
	}
	return number, nil
}

var errNotNumber = errors.New("is not a number")

func (n *Numbers) markFor(cell string) (byte, error) {
	switch {
	case n.Mark != 0:
		return n.Mark, nil
	case n.point && !n.comma:
		return '.', nil
	case n.comma && !n.point:
		return ',', nil
	}
	return 0, ambiguous("could be %s or %s; give --decimal point or --decimal comma", strings.Replace(cell, ",", ".", 1), grouping.Replace(cell))
}

// Flag reads true and false as spreadsheets and databases write them.
func Flag(cell string) (bool, error) {
	switch strings.ToLower(cell) {
	case "1", "1.0", "1,0", "1.00", "1,00", "true", "t", "yes", "y", "on", "x", "wahr", "ja", "vrai", "oui", "verdadero", "verdadeiro", "vero", "waar", "sí":
		return true, nil
	case "0", "0.0", "0,0", "0.00", "0,00", "false", "f", "no", "n", "off", "falsch", "nein", "faux", "non", "falso", "onwaar":
		return false, nil
	}
	return false, errors.New("is neither true nor false")
}

// Absent reports whether a cell stands for no value. Text has fewer such words,
// since NA is also a region.
func Absent(cell string, isText bool) bool {
	switch cell {
	case "", `\N`, "NULL", "#N/A":
		return true
	case "null", "Null", "None", "none", "nil", "NA", "N/A", "n/a", "na", "NaN", "nan", "NaT", "<NA>", "-", "–", "—":
		return !isText
	}
	return false
}
