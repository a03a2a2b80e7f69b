package docs_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

type page struct {
	path           string // from the repository's root
	blocks         []block
	links, anchors []string
}

type block struct {
	line           int
	language, text string
	mode, argument string // of its marker
}

func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		paths, err := fs.Glob(os.DirFS(repository), pattern)
		must(t, err)
		for _, each := range paths {
			pages = append(pages, readPage(t, each))
		}
	}
	return pages
}

func readPage(t *testing.T, path string) page {
	p, source := page{path: path}, []byte(readFile(t, path))
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, newBlock(node, string(node.Language(source)), source))
		case *ast.CodeBlock:
			p.blocks = append(p.blocks, newBlock(node, "", source))
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.addAnchor(string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

var marker = regexp.MustCompile(`^<!-- test (\w+):?(.*)-->`)

func newBlock(node ast.Node, language string, source []byte) block {
	b := block{language: language, text: string(node.Lines().Value(source))}
	if node.Lines().Len() > 0 {
		b.line = bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))
	}
	if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
		if parts := marker.FindSubmatch(bytes.TrimSpace(comment.Lines().Value(source))); parts != nil {
			b.mode, b.argument = string(parts[1]), strings.TrimSpace(string(parts[2]))
		}
	}
	return b
}

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor names a heading as GitHub does.
func (p *page) addAnchor(heading string) {
	plain := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := plain
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", plain, n)
	}
	p.anchors = append(p.anchors, anchor)
}

func TestLinks(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			address, err := url.Parse(link)
			must(t, err)
			if address.IsAbs() {
				continue
			}
			target := p.path
			if address.Path != "" {
				target = path.Join(path.Dir(p.path), address.Path)
			}
			if _, err := fs.Stat(os.DirFS(repository), target); err != nil {
				t.Errorf("%s: %s: %v", p.path, link, err)
			} else if address.Fragment != "" && !slices.Contains(readPage(t, target).anchors, address.Fragment) {
				t.Errorf("%s: %s: there is no such heading", p.path, link)
			}
		}
	}
}
