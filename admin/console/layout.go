package console

import (
	"fmt"
	"net/http"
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
	narrowestBox, widestBox       = 136, 240
	boxPadding                    = 52 // around its name
	labelHeight                   = 16
	rateWidth                     = 52 // of a label
	letterWidth                   = 8  // in a name
	longestPortLabel              = 12
	leastRankGap, greatestRankGap = 26, 120
	boxGap                        = 14
	edgeGap, margin               = 12, 16
	frameHead                     = 12 // by which an open composite is raised, to hold its name
)

// layout says where to draw each operator and stream.
type layout struct {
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

func (c console) layout(_ http.ResponseWriter, r *http.Request) (any, error) {
	shape, _ := strconv.ParseFloat(r.URL.Query().Get("shape"), 64) // without one, the graph is as short as can be
	return layOut(c.topology, r.URL.Query()["open"], shape)
}

// layOut draws the topology from top to bottom, with the named composites open, for a
// window whose height is shape times its width.
func layOut(topology weir.Topology, open []string, shape float64) (layout, error) {
	graph := dagro.LayoutInput{RankDir: "TB", RankSep: leastRankGap, NodeSep: boxGap, EdgeSep: edgeGap, MarginX: margin, MarginY: margin}
	var drawing layout
	boxOf := map[string]int{"": -1} // an operator's own box, or that of the closed composite around it
	for _, op := range topology.Operators {
		parent := boxOf[op.Parent]
		if parent >= 0 && !drawing.Boxes[parent].Open {
			boxOf[op.Name] = parent
			continue
		}
		boxOf[op.Name] = len(drawing.Boxes)
		drawing.Boxes = append(drawing.Boxes, box{Name: op.Name, Open: op.Composite && slices.Contains(open, op.Name)})
		width := min(widestBox, max(narrowestBox, boxPadding+letterWidth*utf8.RuneCountInString(strings.TrimPrefix(op.Name, op.Parent+"/"))))
		// Names are not used as ids, since the library has some of its own.
		graph.Nodes = append(graph.Nodes, dagro.LayoutNode{ID: strconv.Itoa(len(graph.Nodes)), Parent: parent, Width: float64(width), Height: boxHeight})
	}
	drawing.Edges = edgesBetween(topology, func(name string) string { return drawing.Boxes[boxOf[name]].Name })
	for i, e := range drawing.Edges {
		graph.Edges = append(graph.Edges, dagro.LayoutEdge{
			V: boxOf[e.From], W: boxOf[e.To], Name: strconv.Itoa(i), HasName: true, Minlen: 1, Weight: 1,
			Width: float64(rateWidth + letterWidth*min(len(e.Port), longestPortLabel)), Height: labelHeight, LabelPos: "c",
		})
	}
	placed, err := spread(graph, shape)
	if err != nil {
		return layout{}, fmt.Errorf("the graph cannot be laid out with these composites open: %w", err)
	}
	drawing.place(placed)
	return drawing, nil
}

// spread moves the ranks of a wide graph apart, since there is room, and its edges would lie flat.
func spread(graph dagro.LayoutInput, shape float64) (placed dagro.LayoutOutput, err error) {
	if err := dagro.LayoutTyped(&graph, &placed); err != nil {
		return placed, err
	}
	ranks := placed.Height / (boxHeight + labelHeight + leastRankGap)
	if spare := placed.Width*shape - placed.Height; spare > 0 {
		graph.RankSep = min(greatestRankGap, leastRankGap+spare/ranks)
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

func (l *layout) place(placed dagro.LayoutOutput) {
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
