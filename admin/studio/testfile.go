package studio

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/internal/pipetest"
	"github.com/weirstream/weir/internal/yamledit"
	"github.com/weirstream/weir/setting"
)

type savedTest struct {
	File string `json:"file"`
	Name string `json:"name"`
}

// saveTest adds a test beside any others in the pipeline's file of tests.
func (s *Studio) saveTest(ctx context.Context, request previewRequest) (saved savedTest, err error) {
	name := filepath.Base(s.file.path())
	if err := checkName(name); err != nil {
		return saved, err
	}
	test, err := s.testOf(ctx, request)
	if err != nil {
		return saved, err
	}
	stem := strings.TrimSuffix(name, filepath.Ext(name))
	saved.File = stem + pipetest.Suffix
	_, err = s.file.rewrite(saved.File, func(stored content) (text string, err error) {
		root, err := yamledit.Parse(stored.Text)
		if err != nil {
			return "", fmt.Errorf("%s: %w", saved.File, err)
		} else if other := lookUp(root, "pipeline"); other != nil && other.Text != name {
			return "", fmt.Errorf("%s tests %s", saved.File, other.Text)
		}
		if text = stored.Text; name != stem+".yaml" && stored.Version == "" {
			text, err = yamledit.Set(text, []string{"pipeline"}, yamledit.Scalar(name))
		}
		saved.Name = request.Stream + " on a sample"
		for number := 2; lookUp(root, "tests", saved.Name) != nil; number++ {
			saved.Name = fmt.Sprint(request.Stream, " on sample ", number)
		}
		if err == nil {
			text, err = yamledit.Set(text, []string{"tests", saved.Name}, test)
		}
		return text, err
	})
	return saved, err
}

func (s *Studio) testOf(ctx context.Context, request previewRequest) (*setting.Node, error) {
	t, err := s.try(ctx, request)
	if err = errors.Join(err, t.failure); err != nil {
		return nil, err
	} else if t.IsCut {
		return nil, errors.New("the preview did not come to an end, so it is not known what a test should expect")
	}
	for i, feed := range t.Feeds {
		if feed.InQuery && !t.sources[i].isWhole {
			return nil, fmt.Errorf("a test would read all of %s, and the preview has only a part; give that source a name with CREATE VIEW", feed.Name)
		}
	}
	file, _ := s.load(request.Text) // it has been
	whole := s.sketch(file, file.Nodes())
	if len(whole.Problems) > 0 {
		return nil, errors.New("a test checks the whole pipeline, so mend its mistakes first")
	}
	for _, w := range file.Written() {
		if w.Definition.CallsOut {
			return nil, fmt.Errorf("%s calls out, which no test may do; write this test by hand, with replace", w.Name)
		}
	}
	for _, from := range whole.Sources {
		if !slices.ContainsFunc(t.Feeds, func(f pipetest.Feed) bool { return f.Name == from.Name }) {
			t.Feeds = append(t.Feeds, pipetest.Feed{SketchedSource: from, Outputs: whole.Outputs[from.Name], IsIdle: true})
		}
	}
	test, err := t.Test(t.Outcome)
	if params := yamledit.Mapping(); err == nil && len(s.config.Params) > 0 {
		for _, name := range slices.Sorted(maps.Keys(s.config.Params)) {
			params.Entries = append(params.Entries, yamledit.Entry(name, yamledit.Scalar(strings.ReplaceAll(s.config.Params[name], "${", "$${"))))
		}
		test.Entries = slices.Insert(test.Entries, 0, yamledit.Entry("params", params))
	}
	return test, err
}
