package api

import (
	"context"
	"net/url"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tickwatch/tickwatch/internal/actor"
	"github.com/tickwatch/tickwatch/internal/fault"
	"github.com/tickwatch/tickwatch/internal/page"
	"github.com/tickwatch/tickwatch/telemetry/metrics"
)

// queryInput's fields only document the route. The filters are open-ended, so
// the catalogue reads the whole query string itself.
type queryInput struct {
	Metric string `query:"metric" doc:"A name from /v1/metrics. Any parameter not listed here filters by that dimension."`
	By     string `query:"by" doc:"Dimensions to group by, with commas between."`
	From   string `query:"from" doc:"RFC 3339, inclusive. The default is an hour before to."`
	To     string `query:"to" doc:"RFC 3339, exclusive. The default takes in the newest row."`
	Step   string `query:"step" doc:"Splits the window, such as 10s or 5m."`
	Limit  string `query:"limit"`
	raw    string
}

func (in *queryInput) Resolve(ctx huma.Context) []error {
	in.raw = ctx.URL().RawQuery
	return nil
}

type queryItem struct{ metrics.Item }

func (queryItem) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{
		Type: huma.TypeObject, Required: []string{"value", "samples"},
		Properties: map[string]*huma.Schema{
			"value": {Type: huma.TypeNumber}, "samples": {Type: huma.TypeInteger}, "time": {Type: huma.TypeString, Format: "date-time"},
		},
		AdditionalProperties: &huma.Schema{Description: "Each dimension in by."},
	}
}

type queryAnswer struct {
	Metric    string      `json:"metric"`
	Unit      string      `json:"unit"`
	From      time.Time   `json:"from"`
	To        time.Time   `json:"to"`
	Items     []queryItem `json:"items" nullable:"false"`
	Truncated bool        `json:"truncated,omitempty" doc:"The limit cut items short."`
}

type metricInfo struct {
	Name       string   `json:"name"`
	Unit       string   `json:"unit"`
	Help       string   `json:"help"`
	Stream     string   `json:"stream"`
	Dimensions []string `json:"dimensions"`
}

func (a *api) queryRoutes() {
	route(a, "GET /v1/query", "Compute a metric", actor.Read, func(ctx context.Context, c call, in *queryInput) (queryAnswer, error) {
		values, err := url.ParseQuery(in.raw)
		if err != nil {
			return queryAnswer{}, fault.New(fault.Malformed, "the query string is malformed: %v", err)
		}
		request, err := metrics.ParseRequest(values)
		if err != nil {
			return queryAnswer{}, err
		}
		result, err := a.Metrics.Query(ctx, request, c.now)
		answer := queryAnswer{result.Metric.Name, result.Metric.Unit, result.From, result.To, make([]queryItem, len(result.Items)), result.Truncated}
		for i, item := range result.Items {
			answer.Items[i] = queryItem{item}
		}
		return answer, err
	})
	route(a, "GET /v1/metrics", "List the metric catalogue", actor.Read, func(context.Context, call, *struct{}) (page.Of[metricInfo], error) {
		var all []metricInfo
		for _, m := range metrics.Catalogue() {
			all = append(all, metricInfo{m.Name, m.Unit, m.Help, string(m.Stream), m.Dimensions})
		}
		return page.Whole(all), nil
	})
}
