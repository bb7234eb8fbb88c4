package api

import (
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tickwatch/tickwatch/internal/fault"
)

// refusal hands one of our errors to huma.
func refusal(known *fault.Error) error {
	model := &huma.ErrorModel{Status: int(known.Kind), Detail: known.Message}
	if known.Field != "" {
		model.Errors = []*huma.ErrorDetail{{Location: known.Field, Message: known.Message}}
	}
	return huma.ErrorWithHeaders(model, known.Headers())
}

// asProblem gives huma's own refusals the shape of ours: the detail names the
// field and the cause, and no input, which may be a password, is echoed.
func asProblem(_ huma.Context, _ string, value any) (any, error) {
	model, ok := value.(*huma.ErrorModel)
	if !ok {
		return value, nil
	}
	problem := fault.New(fault.Kind(model.Status), "%s", model.Detail).Problem()
	var causes []string
	for _, detail := range model.Errors {
		if detail == nil {
			continue
		}
		cause := fault.Error{Field: strings.TrimPrefix(strings.TrimPrefix(detail.Location, "body."), "query."), Message: detail.Message}
		problem.Errors = append(problem.Errors, cause.Problem().Errors...)
		causes = append(causes, cause.Public())
	}
	if len(causes) > 0 {
		problem.Detail = strings.Join(causes[:min(len(causes), 5)], "; ")
	}
	return problem, nil
}
