package openskill

import (
	"encoding/json"
	"errors"
	"io/fs"
	"math"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestRatingsMatchTheOpenSkillVectors(t *testing.T) {
	text, err := os.ReadFile("../../../../../shared/data/openskill/vectors.json")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the OpenSkill vectors are not in ../shared/data beside this checkout")
	}
	type vector struct {
		Name            string
		Tau             float64
		Teams, Expected [][]Skill
		Ranks           []int
	}
	var file struct {
		Tolerance float64
		Published []vector
		Generated []vector `json:"generated_not_published"`
	}
	if err := errors.Join(err, json.Unmarshal(text, &file)); err != nil || len(file.Published) == 0 || len(file.Generated) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	for _, v := range append(file.Published, file.Generated...) {
		if diff := cmp.Diff(v.Expected, Rate(v.Teams, v.Ranks, v.Tau), cmpopts.EquateApprox(0, file.Tolerance)); diff != "" {
			t.Errorf("%s:\n%s", v.Name, diff)
		}
	}
}

func TestAWinBetweenNewcomersMovesBothAlike(t *testing.T) {
	newcomer := []Skill{{StartMu, StartSigma}}
	// With tau 0, c² = 2σ² + 2β², the chance is a half, and mu moves by σ²/(2c).
	c := math.Sqrt(2*StartSigma*StartSigma + 2*beta*beta)
	step := StartSigma * StartSigma / c / 2
	ratio := StartSigma / c
	sigma := StartSigma * math.Sqrt(1-ratio*ratio*ratio/4)
	want := [][]Skill{{{StartMu + step, sigma}}, {{StartMu - step, sigma}}}
	if diff := cmp.Diff(want, Rate([][]Skill{newcomer, newcomer}, []int{1, 2}, 0), cmpopts.EquateApprox(0, 1e-12)); diff != "" {
		t.Error(diff)
	}
}

func TestAHugeGapInSkillDoesNotOverflow(t *testing.T) {
	rated := Rate([][]Skill{{{50_000, 1}}, {{-50_000, 1}}}, []int{1, 2}, 0)
	if diff := cmp.Diff([][]Skill{{{50_000, 1}}, {{-50_000, 1}}}, rated); diff != "" {
		t.Error(diff)
	}
}
