package pipefile

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirstream/weir/operator"
	"github.com/weirstream/weir/setting"
)

// document is one file. It is read once, however often it is included.
type document struct {
	*loader
	tree       *tree
	composites map[string]*definition // its own, and those that it includes
	registry   operator.Registry      // the built-in types, and those
	incomplete bool                   // an include failed
}

// library is the sections that define types. An included file has no others.
type library struct {
	Include    []deferredText `weir:"include" doc:"Files whose composites this one may use."`
	Composites deferred       `weir:"composites" doc:"Operator types that are made of other operators, by name."`
}

// open parses a file, and returns the body of its top level.
func (l *loader) open(path, text string) (*body, error) {
	l.paths = append(l.paths, path)
	tree, err := parseTree(path, text, pipelineFile)
	if err != nil {
		return nil, err
	}
	d := &document{loader: l, tree: tree, composites: map[string]*definition{}}
	l.documents[l.capture.realPath(path)] = d
	return &body{document: d, root: tree.root, scope: scope{capture: l.capture, dir: filepath.Dir(path)}, mistakes: tree.mistakes}, nil
}

// realPath is the same for every way to spell a file's path.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// declareTypes gathers the composites that a file can use.
func (b *body) declareTypes(sections library) {
	b.reading = append(b.reading, b.document)
	for _, each := range sections.Include {
		included := b.include(each.node)
		if b.incomplete = b.incomplete || included == nil || included.incomplete; included == nil {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(included.composites)) {
			b.declare(each.node, included.composites[name])
		}
	}
	b.reading = b.reading[:len(b.reading)-1]
	for _, entry := range b.section(sections.Composites, "names to composites").Entries {
		b.declare(entry.Key, b.define(entry))
	}
	var prototypes []operator.Operator
	for _, d := range b.composites {
		prototypes = append(prototypes, composite{definition: d})
	}
	b.registry = b.builtIn.With(prototypes...)
}

func (b *body) declare(at *setting.Node, d *definition) {
	if _, err := b.builtIn.Lookup(d.Type); err == nil {
		b.report(at, fmt.Errorf("%q is a built-in type; give the composite another name", d.Type))
	} else if other := b.composites[d.Type]; other != nil && other != d {
		b.report(at, fmt.Errorf("two composites are named %q: at %s and at %s", d.Type, other.place(), d.place()))
	} else {
		b.composites[d.Type] = d
	}
}

// include returns the file that node names, or nil after a mistake.
func (b *body) include(node *setting.Node) *document {
	var path string
	variables := scope{capture: b.capture, dir: b.capture.realPath(b.scope.dir)}
	if mistakes := setting.Decode(node, variables.text, &path); mistakes != nil {
		b.mistakes = append(b.mistakes, mistakes...)
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(b.scope.dir, path)
	}
	included, known := b.documents[b.capture.realPath(path)]
	if start := slices.Index(b.reading, included); start >= 0 {
		var cycle []string
		for _, d := range b.reading[start:] {
			cycle = append(cycle, d.tree.path)
		}
		b.report(node, fmt.Errorf("the files include each other: %s → %s", strings.Join(cycle, " → "), included.tree.path))
		return nil
	}
	if known {
		return included
	}
	text, err := b.capture.readFile(path)
	if err != nil {
		b.report(node, err)
		return nil
	}
	return b.readLibrary(path, text, node)
}

func (b *body) readLibrary(path, text string, at *setting.Node) *document {
	top, err := b.open(path, text)
	if err != nil {
		b.documents[b.capture.realPath(path)] = nil
		b.report(at, err)
		return nil
	}
	var sections library
	top.decode(top.root, &sections)
	top.declareTypes(sections)
	top.gatherProblems()
	return top.document
}
