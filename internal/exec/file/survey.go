package file

import (
	"errors"
	"slices"

	"github.com/weirstream/weir/internal/format"
	"github.com/weirstream/weir/internal/format/columnar"
	"github.com/weirstream/weir/internal/format/hive"
	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/tuple"
)

// examined is a read's input, with all that is needed to decode it.
type examined struct {
	in       input
	format   namedFormat
	columnar columnar.Format // nil for text; if it is set, format has only a name
	options  format.DecodeOptions
	found    findings
	size     size
}

// examine finds what the settings leave open, or recalls it. It reports mistakes to tc,
// and fills in as much as they allow.
func (r Read) examine(tc *operator.Typecheck) (e examined) {
	var err, damage error
	e.options = r.decodeOptions(tc)
	if e.in, err = r.findInput(tc); err == nil {
		err = r.leavePipeAlone(tc, e.in)
	}
	tc.Report("path", err)
	e.found, damage = r.recall(tc.Remembered)
	tc.Report("", damage)
	if tc.Report("format", checkChoice("format", string(r.Format), r.Format.Choices())) || err != nil {
		return e
	}
	e.options.Rounds, e.options.Optional = e.found.firstRelease, hive.Keys(append(r.folders(e.in), foldersOf(r.Path, withoutOptions(r.Path))...))
	name := r.columnarName(e.in)
	if (schemaSettings{r.SchemaFile, r.Message}).refuse(tc, name); name != "" {
		r.examineColumnar(tc, &e, name)
		return e
	}
	if e.format = r.findFormat(tc, &e); e.format.Format == nil {
		return e
	}
	if e.format.sniffed {
		e.found.format = e.format.name
	}
	if !e.options.Inferred && tc.Report("schema", checkDecodable(e.in, e.format, e.options)) {
		return e
	}
	if r.Follow && tc.Report("follow", checkFollowable(e.in, e.format)) {
		return e
	}
	if !e.found.surveyed && (tc.Report("path", r.surveyOnce(tc, &e)) || e.options.Inferred && tc.Report("path", r.addFolderColumns(&e))) {
		return e
	}
	if e.options.Notation = e.found.notation; e.options.Inferred {
		e.options.Schema = e.found.schema
		tc.Report("schema", checkDecodable(e.in, e.format, e.options))
	}
	return e
}

// glanceSize is how much text settles the notation for a declared schema, unless some
// value in it can be read in two ways, or has a decimal mark that other columns or files have yet to show.
const glanceSize = 32 << 10

var errSeenEnough = errors.New("the sample is large enough")

// survey finds the notation, and the schema unless that is declared.
func (e *examined) survey() (err error) {
	inferrer := e.format.NewInferrer(e.options)
	piped, isPipe := e.in.(*pipe)
	followed, isFollowed := e.in.(followed)
	wouldWait := isPipe && piped.head == nil || isFollowed && len(followed.files) == 0
	seen := 0
	// The column of lines does not depend on the input, and no notation is looked for in them.
	findsNotation := e.format.name != Lines && e.format.name != patternedLines
	if e.options.Inferred && e.format.name != Lines || findsNotation && !wouldWait {
		alone := len(e.in.paths()) <= 1
		err = e.in.sample(e.format, false, func(chunk format.Chunk) error {
			inferrer.Add(chunk)
			e.size.addText(chunk.Data)
			if seen += len(chunk.Data); !e.options.Inferred && seen >= glanceSize {
				if found, ambiguity := inferrer.Notation(); ambiguity == nil && (found.Decimal == e.options.Notation.Decimal || found.Unmarked == nil && alone) {
					return errSeenEnough
				}
			}
			return nil
		})
	}
	if err != nil && !errors.Is(err, errSeenEnough) {
		return err
	}
	if e.found.notation, err = inferrer.Notation(); err == nil && e.options.Inferred {
		e.found.schema, err = inferrer.Schema()
	}
	all, isStored := e.in.(files)
	if err == nil && e.options.Inferred && (isStored && max(all.size(), int64(seen)) < wholeLimit || isPipe && piped.hasEnded()) {
		e.found.schema, err = withVacant(e.found.schema, inferrer.Vacant())
	}
	e.found.surveyed = err == nil
	return err
}

// withVacant returns schema with the named columns [tuple.Vacant].
func withVacant(schema *tuple.Schema, vacant []string) (*tuple.Schema, error) {
	columns := slices.Clone(schema.Fields())
	for _, name := range vacant {
		if i, err := schema.Find(name); err == nil {
			columns[i].Type = tuple.Vacant
		}
	}
	return tuple.NewSchema(columns...)
}

// checkDecodable checks that the format can fill the schema, and that every header
// has the declared columns.
func checkDecodable(in input, f namedFormat, options format.DecodeOptions) error {
	decoder, err := f.NewDecoder(options)
	if err != nil || options.Inferred {
		return err
	}
	rows := tuple.NewBatch(options.Schema)
	return in.sample(f, true, func(chunk format.Chunk) error {
		_, err := decoder.Decode(chunk, rows)
		return err
	})
}

// checkFollowable refuses text whose records cannot be found again by their place on disk.
func checkFollowable(in input, f namedFormat) error {
	refusal := errors.New("it takes UTF-8 with LF or CRLF line ends, and JSON only as one object on each line")
	if saved, _ := f.Format.(format.Saved); saved.Encoding != nil || f.name == JSON {
		return refusal
	}
	return in.sample(f, true, func(chunk format.Chunk) error {
		if chunk.Header.Rewritten {
			return refusal
		}
		return nil
	})
}

// Found returns r with its format and schema filled in, and those settings in which the
// input differs from a clean file. A layout that differs between files is left out, to be
// found for each. The error is all that was reported to tc.
func (r Read) Found(tc *operator.Typecheck) (Read, error) {
	r.Plugins = r.Plugins.With(tc)
	e := r.fitToChanges(tc).examine(tc)
	if tc.Failed() {
		return r, tc.Err()
	}
	r.Schema, r.Types, r.DateFormat = e.options.Schema, nil, e.options.Notation.Dates
	if mark := e.options.Notation.Decimal; mark != 0 {
		r.Decimal = string(rune(mark))
	}
	if r.Pattern == "" {
		r.Format = ReadFormat(e.format.name)
	}
	if e.columnar != nil {
		return r, nil
	}
	var headers []*format.Header
	err := e.in.sample(e.format, true, func(chunk format.Chunk) error {
		if chunk.Header.Names != nil {
			headers = append(headers, chunk.Header)
		}
		return nil
	})
	if err == nil && len(headers) > 0 && (r.Format == CSV || r.Format == TSV) {
		r.takeLayout(headers)
	}
	return r, err
}

func (r *Read) takeLayout(headers []*format.Header) {
	first := headers[0]
	for _, h := range headers {
		if h.Quoting.Delimiter != first.Quoting.Delimiter || h.Skipped != first.Skipped || h.Headless != first.Headless {
			return
		}
	}
	if delimiter := string(rune(first.Quoting.Delimiter)); delimiter != usualDelimiter[string(r.Format)] {
		r.Delimiter = delimiter
	}
	if first.Skipped > 0 && first.Comment == "" { // comments within a table are found from those above it
		r.Skip = new(first.Skipped)
	}
	if first.Headless {
		r.Header = new(false)
	}
}
