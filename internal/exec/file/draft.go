package file

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/weirstream/weir/operator"
)

// leavePipeAlone has the check of a draft see an empty pipe, since rows that it looked at would be gone.
func (r Read) leavePipeAlone(tc *operator.Typecheck, in input) error {
	piped, isPipe := in.(*pipe)
	if !isPipe || tc.Drafts == nil {
		return nil
	}
	if piped.stdin, piped.text = nil, strings.NewReader(""); r.Schema == nil && r.Format != Lines {
		return errors.New("a pipe is not opened before the run, so declare its columns in schema")
	}
	return nil
}

// draftSurvey is the outcome of a survey, which holds as long as its files look the same.
type draftSurvey struct {
	looks string
	found findings
	size  size
}

// surveyOnce spares the checks of a draft from reading the same files again.
func (r Read) surveyOnce(tc *operator.Typecheck, e *examined) error {
	stored, isStored := e.in.(files)
	if !isStored || tc.Drafts == nil {
		return e.survey()
	}
	var looks strings.Builder
	fmt.Fprint(&looks, r.Schema, r.Zone)
	for _, f := range stored {
		fmt.Fprint(&looks, f.path, f.size)
		if info, err := os.Stat(f.path); err == nil {
			fmt.Fprint(&looks, info.ModTime())
		}
	}
	key := r.shaping()
	kept, _ := tc.Drafts.Load(key)
	if last, ok := kept.(draftSurvey); ok && last.looks == looks.String() {
		e.found, e.size = last.found, last.size
		return nil
	}
	err := e.survey()
	if err == nil {
		tc.Drafts.Store(key, draftSurvey{looks.String(), e.found, e.size})
	}
	return err
}
