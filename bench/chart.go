//go:build linux

package main

import (
	"cmp"
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// A panel is Weir's speed over a peer's, job by job. It has at least one bar.
type panel struct {
	title, measure string
	bars           []bar
}

type bar struct {
	name  string
	ratio float64
}

func byRatio(a, b bar) int { return cmp.Compare(a.ratio, b.ratio) }

func (p panel) least() bar { return slices.MinFunc(p.bars, byRatio) }

// mean is the geometric mean.
func (p panel) mean() float64 {
	sum := 0.0
	for _, b := range p.bars {
		sum += math.Log(b.ratio)
	}
	return math.Exp(sum / float64(len(p.bars)))
}

const (
	chartWidth  = 760
	panelHeight = 190
	barsHeight  = 100
	baseline    = 156 // of the bars, from the top of their panel
	margin      = 8

	// An image cannot tell its page's theme, so each colour is about as far from white as from black.
	ink  = "#737b85"
	fill = "#2f81d6"
)

// chart draws panels one below another, as SVG with no background.
func chart(panels []panel) string {
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="system-ui, sans-serif" font-size="12" text-anchor="middle" fill="%[3]s">`+"\n", chartWidth, panelHeight*len(panels), ink)
	svg.WriteString("<title>Weir's speed as a multiple of its peers'</title>\n")
	for i, p := range panels {
		fmt.Fprintf(&svg, `<g transform="translate(0 %d)">`+"\n", i*panelHeight)
		p.draw(&svg)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

func (p panel) draw(svg *strings.Builder) {
	fmt.Fprintf(svg, `<text x="%d" y="22" text-anchor="start" font-size="15" font-weight="600">%s</text>`+"\n", margin, html.EscapeString(p.title))
	fmt.Fprintf(svg, `<text x="%d" y="22" text-anchor="end" font-size="13">%s; geometric mean %s; the dashed line is 1×</text>`+"\n",
		chartWidth-margin, html.EscapeString(p.measure), times(p.mean()))
	scale := barsHeight / max(1, slices.MaxFunc(p.bars, byRatio).ratio)
	fmt.Fprintf(svg, `<path d="M%d %.1fH%d" stroke="%s" stroke-dasharray="3 3"/>`+"\n", margin, baseline-scale, chartWidth-margin, ink)
	slot := float64(chartWidth-2*margin) / float64(len(p.bars))
	width := min(0.7*slot, 56)
	for i, b := range p.bars {
		middle, height := margin+(float64(i)+0.5)*slot, b.ratio*scale
		fmt.Fprintf(svg, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2" fill="%s"/>`, middle-width/2, baseline-height, width, height, fill)
		fmt.Fprintf(svg, `<text x="%.1f" y="%.1f" font-weight="600">%s</text>`, middle, baseline-height-5, times(b.ratio))
		fmt.Fprintf(svg, `<text x="%.1f" y="%d">%s</text>`+"\n", middle, baseline+16, html.EscapeString(b.name))
	}
}

// times writes a ratio short enough to stand over a bar.
func times(ratio float64) string {
	if ratio < 9.95 {
		return fixed(ratio, 1) + "×"
	}
	return fixed(ratio, 0) + "×"
}
