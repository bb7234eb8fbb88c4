package console

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/tickwatch/tickwatch/console/internal/ui"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
)

const maxExportRows = 20_000

func (v *visit) exporting() bool { return v.query.Has("csv") }

// export answers with one of the page's tables as CSV, in the browser's time zone.
func (v *visit) export(p ui.Page) error {
	id := v.query.Get("csv")
	i := slices.IndexFunc(p.Panels, func(panel ui.Panel) bool { return panel.ID == id && panel.Table != nil })
	if i < 0 {
		return v.fail(fault.New(fault.NotFound, "this page has no table %q", id))
	}
	if p.Panels[i].Error != "" {
		return v.fail(fault.New(fault.Unavailable, "%s", p.Panels[i].Error))
	}
	var csv bytes.Buffer
	if err := p.Panels[i].Table.WriteCSV(&csv, id, v.query, v.zone()); err != nil {
		return err
	}
	v.request.Response().Header().Set("Content-Disposition", `attachment; filename="tickwatch-`+id+`.csv"`)
	return v.request.Blob(http.StatusOK, "text/csv; charset=utf-8", csv.Bytes())
}

// paged reads the page of a long list that the URL asks for, or all of it for an export.
func paged[T any](v *visit, list func(page.Request) (page.Of[T], error)) ([]T, *ui.Cursor, error) {
	request := page.Request{Cursor: v.query.Get("cursor"), OldestFirst: v.query.Get("order") == "oldest"}
	if !v.exporting() {
		found, err := list(request)
		return found.Items, &ui.Cursor{Next: found.Next}, err
	}
	var all []T
	for request.Limit = page.MaxLimit; len(all) < maxExportRows; {
		found, err := list(request)
		if all = append(all, found.Items...); err != nil || found.Next == "" {
			return all, &ui.Cursor{}, err
		}
		request.Cursor = found.Next
	}
	return nil, &ui.Cursor{}, fault.New(fault.TooLarge, "an export holds at most %s rows; narrow the filters, or page through the API", ui.Count(maxExportRows))
}
