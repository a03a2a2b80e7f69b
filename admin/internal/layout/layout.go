// Package layout says where to draw the graph of a pipeline.
package layout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/d2lang/dagro"

	"github.com/weirstream/weir"
)

// Sizes, in CSS pixels.
const (
	boxHeight                     = 46
	narrowestBox, widestBox       = 136, 560
	boxPadding                    = 52 // around its name
	labelHeight                   = 16
	rateWidth                     = 52 // of a label
	letterWidth                   = 8  // in a name
	longestPortLabel              = 12
	leastRankGap, greatestRankGap = 26, 120
	boxGap                        = 14
	edgeGap, margin               = 12, 16
	frameHead                     = 12 // by which an open composite is raised, to hold its name

	editableBox, portWidth       = 156, 48
	editableRankGap, schemaWidth = 52, 140
)

// Layout says where to draw each operator and stream.
type Layout struct {
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
	Boxes  []box   `json:"boxes"`
	Edges  []edge  `json:"edges,omitempty"`
}

// box is an operator, a closed composite, or the frame of an open one, by its top left corner.
type box struct {
	Name   string  `json:"name"`
	Open   bool    `json:"open,omitempty"`
	X      float64 `json:"x"`
	Y      float64 `json:"y"`
	Width  float64 `json:"width"`
	Height float64 `json:"height"`
}

// edge is the links that leave one box by one port for another box.
type edge struct {
	ends
	Links  []int         `json:"links"` // places in the topology
	Points []dagro.Point `json:"points"`
	Label  dagro.Point   `json:"label"`
}

type ends struct {
	From string `json:"from"`
	To   string `json:"to"`
	Port string `json:"port,omitempty"` // unless it is the producer's first
}

// Options says how a graph is drawn.
type Options struct {
	// Open names the composites whose insides are shown.
	Open []string
	// Shape is the window's height over its width. With 0 the graph is as short as can be.
	Shape float64
	// Editable leaves room for ports, and for the names of columns on each edge.
	Editable bool
}

// Of draws a topology from top to bottom.
func Of(topology weir.Topology, options Options) (Layout, error) {
	graph := dagro.LayoutInput{RankDir: "TB", RankSep: leastRankGap, NodeSep: boxGap, EdgeSep: edgeGap, MarginX: margin, MarginY: margin}
	var drawing Layout
	boxOf := map[string]int{"": -1} // an operator's own box, or that of the closed composite around it
	for _, op := range topology.Operators {
		parent := boxOf[op.Parent]
		if parent >= 0 && !drawing.Boxes[parent].Open {
			boxOf[op.Name] = parent
			continue
		}
		boxOf[op.Name] = len(drawing.Boxes)
		drawing.Boxes = append(drawing.Boxes, box{Name: op.Name, Open: op.Composite && slices.Contains(options.Open, op.Name)})
		width := min(widestBox, max(narrowestBox, boxPadding+letterWidth*utf8.RuneCountInString(strings.TrimPrefix(op.Name, op.Parent+"/"))))
		if options.Editable {
			width = max(width, editableBox, portWidth*max(len(op.Inputs), len(op.Outputs)))
		}
		// Names are not used as ids, since the library has some of its own.
		graph.Nodes = append(graph.Nodes, dagro.LayoutNode{ID: strconv.Itoa(len(graph.Nodes)), Parent: parent, Width: float64(width), Height: boxHeight})
	}
	drawing.Edges = edgesBetween(topology, func(name string) string { return drawing.Boxes[boxOf[name]].Name })
	labelWidth := rateWidth
	if options.Editable {
		graph.RankSep, labelWidth = editableRankGap, schemaWidth
	}
	for i, e := range drawing.Edges {
		graph.Edges = append(graph.Edges, dagro.LayoutEdge{
			V: boxOf[e.From], W: boxOf[e.To], Name: strconv.Itoa(i), HasName: true, Minlen: 1, Weight: 1,
			Width: float64(labelWidth + letterWidth*min(len(e.Port), longestPortLabel)), Height: labelHeight, LabelPos: "c",
		})
	}
	placed, err := spread(graph, options.Shape)
	if err != nil {
		return Layout{}, fmt.Errorf("the graph cannot be laid out with these composites open: %w", err)
	}
	drawing.place(placed)
	return drawing, nil
}

// spread moves the ranks of a wide graph apart, since there is room, and its edges would lie flat.
func spread(graph dagro.LayoutInput, shape float64) (placed dagro.LayoutOutput, err error) {
	if err := dagro.LayoutTyped(&graph, &placed); err != nil {
		return placed, err
	}
	ranks := placed.Height / (boxHeight + labelHeight + graph.RankSep)
	if spare := placed.Width*shape - placed.Height; spare > 0 {
		graph.RankSep = min(greatestRankGap, graph.RankSep+spare/ranks)
		err = dagro.LayoutTyped(&graph, &placed)
	}
	return placed, err
}

func edgesBetween(topology weir.Topology, boxOf func(operator string) string) (edges []edge) {
	firstPort := map[string]string{}
	for _, op := range topology.Operators {
		if len(op.Outputs) > 0 {
			firstPort[op.Name] = op.Outputs[0].Name
		}
	}
	places := map[ends]int{}
	for i, link := range topology.Links {
		between := ends{From: boxOf(link.From), To: boxOf(link.To)}
		if between.From == between.To {
			continue
		}
		if link.FromPort != firstPort[link.From] {
			between.Port = link.FromPort
		}
		if _, seen := places[between]; !seen {
			places[between], edges = len(edges), append(edges, edge{ends: between})
		}
		e := &edges[places[between]]
		e.Links = append(e.Links, i)
	}
	return edges
}

func (l *Layout) place(placed dagro.LayoutOutput) {
	l.Width, l.Height = placed.Width, placed.Height
	for i, node := range placed.Nodes {
		b := &l.Boxes[i]
		b.X, b.Y, b.Width, b.Height = node.X-node.Width/2, node.Y-node.Height/2, node.Width, node.Height
		if b.Open {
			b.Y, b.Height = b.Y-frameHead, b.Height+frameHead
		}
	}
	for i, route := range placed.Edges {
		l.Edges[i].Points, l.Edges[i].Label = route.Points, dagro.Point{X: route.X, Y: route.Y}
	}
}
