package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/alecthomas/kong"

	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/internal/web"
)

// printable spells out the characters by which users' text could steer a terminal or mirror a line.
func printable(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\t' && r != '\n' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// say prints a line of the result. A closed pipe is the reader's choice.
func (r run) say(format string, args ...any) {
	_, _ = fmt.Fprintln(r.Stdout, printable(fmt.Sprintf(format, args...)))
}

// note prints a line that is not part of the result.
func (r run) note(format string, args ...any) {
	_, _ = fmt.Fprintln(r.Stderr, printable(fmt.Sprintf(format, args...)))
}

func (r run) printJSON(value any) error {
	encoder := json.NewEncoder(r.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// table prints items under a header, a line each, with tabs between the cells of both.
func table[T any](r run, header string, items []T, row func(T) string) {
	w := tabwriter.NewWriter(r.Stdout, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(w, header)
	for _, item := range items {
		_, _ = fmt.Fprintln(w, strings.ReplaceAll(printable(row(item)), "\n", " "))
	}
	_ = w.Flush()
}

// noteMore says so where a table is only the first page.
func noteMore[T any](r run, found page.Of[T]) {
	if found.Next != "" {
		r.note("These are the first %d. The console and the API have the rest.", len(found.Items))
	}
}

func instant(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func instantOr(at *time.Time, absent string) string {
	if at == nil {
		return absent
	}
	return instant(*at)
}

// inFlagWords names the flag that gave a taken address, or a refused field of the API where the name tells which.
func inFlagWords(err error, flags []*kong.Flag) string {
	if taken, ok := errors.AsType[web.AddressInUseError](err); ok {
		if i := slices.IndexFunc(flags, func(flag *kong.Flag) bool { return flag.Target.String() == taken.Address }); i >= 0 {
			return fmt.Sprintf("%v with %s", err, strings.Join(append([]string{"--" + flags[i].Name}, flags[i].Envs...), " or "))
		}
	}
	field, why, _ := strings.Cut(err.Error(), ": ")
	// These say where the request goes, and are no part of it.
	flags = slices.DeleteFunc(slices.Clone(flags), func(flag *kong.Flag) bool { return flag.Group != nil && flag.Group.Key == "Connection" })
	for _, name := range []string{field, strings.TrimSuffix(field, "_s"), map[string]string{"duration": "for", "duration_s": "for"}[field]} {
		name = strings.ReplaceAll(name, "_", "-")
		if fault.Is(err, fault.Invalid) && slices.ContainsFunc(flags, func(flag *kong.Flag) bool { return flag.Name == name }) {
			return "--" + name + ": " + why
		}
	}
	return err.Error()
}
