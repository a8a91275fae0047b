package job

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestABriefResultAlwaysFitsAndCountsTheRest(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	words := func(most int) string {
		return strings.Repeat([]string{"a", "<", "\x01", "語", "\""}[random.IntN(5)], random.IntN(most))
	}
	for range 40 {
		names := slices.Repeat([]string{words(600)}, random.IntN(200))
		r := &Result{
			Error: words(9000), Hint: words(900), CheckOutput: words(9000), Response: new(words(20_000)),
			FilesModified: names, OtherChanges: names, Warnings: names, BurstResult: &BurstResult{},
		}
		for _, name := range names {
			r.Results = append(r.Results, ItemResult{File: name, Error: words(3000), FilesModified: names})
			r.Stages = append(r.Stages, StageResult{Name: name, FilesModified: names})
		}
		brief := r.Brief()
		if data, err := json.Marshal(brief); err != nil || len(data) >= MaxResultBytes {
			t.Fatalf("%d bytes, %v", len(data), err)
		}
		if got := len(brief.Results) + brief.Omitted["results"]; got != len(names) || len(r.Results) != len(names) {
			t.Fatalf("%d of %d results are accounted for", got, len(names))
		}
	}
}

func TestALongResponseGetsAllTheRoomThatIsLeft(t *testing.T) {
	brief := (&Result{Response: new(strings.Repeat("word ", 5000))}).Brief()
	if n := len(*brief.Response); n < 7500 || brief.Omitted["response"] == 0 {
		t.Errorf("kept %d bytes, and counted %v", n, brief.Omitted)
	}
}
