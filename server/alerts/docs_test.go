package alerts

import (
	"fmt"
	"os"
	"strings"
	"testing"

	. "github.com/tickwatch/tickwatch/internal/scenario"
)

func TestTheManualListsEveryRuleAsItIs(t *testing.T) {
	var rows []string
	for _, rule := range catalogue() {
		rows = append(rows, fmt.Sprintf("| `%s` | %s | %s |", rule.Name, rule.Help, rule.Describe(rule.Settings)))
	}
	if table := strings.Join(rows, "\n") + "\n\n"; !strings.Contains(string(Must(os.ReadFile("../../docs/alerts.md"))(t)), "|---|\n"+table) {
		t.Errorf("docs/alerts.md should have these rows:\n%s", table)
	}
}
