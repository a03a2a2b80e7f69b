package expr

import (
	resyntax "regexp/syntax"
	"strings"
	"unicode/utf8"
)

// A quick search gives up on a longer text, or after more steps for each byte. Package
// regexp then does the search, so the time stays linear.
const (
	longestQuickText = 4096
	quickSteps       = 16
)

// quickPattern finds the first match in ASCII text by plain backtracking, with no
// allocation and no record of where it has been.
type quickPattern struct {
	program  *resyntax.Prog
	accepts  []*[utf8.RuneSelf]bool // by instruction, for one that takes a character
	anchored bool

	// Every match has literal, at most lead bytes after its start. A negative lead is no bound.
	literal string
	lead    int
}

// newQuickPattern returns nil for a pattern that is too large to be worth its tables.
func newQuickPattern(source string) *quickPattern {
	const mostInstructions = 512
	tree, err := resyntax.Parse(source, resyntax.Perl)
	if err != nil {
		return nil
	}
	program, err := resyntax.Compile(tree.Simplify())
	if err != nil || len(program.Inst) > mostInstructions {
		return nil
	}
	q := &quickPattern{program: program, anchored: program.StartCond()&resyntax.EmptyBeginText != 0}
	q.literal, q.lead = requiredLiteral(tree)
	q.accepts = make([]*[utf8.RuneSelf]bool, len(program.Inst))
	for pc, inst := range program.Inst {
		if len(inst.Rune) > 0 {
			q.accepts[pc] = new([utf8.RuneSelf]bool)
			for c := range rune(utf8.RuneSelf) {
				q.accepts[pc][c] = inst.MatchRune(c)
			}
		}
	}
	return q
}

// requiredLiteral returns the first literal of a sequence, and the most bytes before it.
func requiredLiteral(tree *resyntax.Regexp) (literal string, lead int) {
	parts := []*resyntax.Regexp{tree}
	if tree.Op == resyntax.OpConcat {
		parts = tree.Sub
	}
	for _, part := range parts {
		// The replacement character also matches bytes that are not UTF-8.
		if part.Op == resyntax.OpLiteral && part.Flags&resyntax.FoldCase == 0 && !strings.ContainsRune(string(part.Rune), utf8.RuneError) {
			return string(part.Rune), lead
		}
		if width := mostBytes(part); width < 0 || lead < 0 {
			lead = -1
		} else {
			lead += width
		}
	}
	return "", -1
}

// mostBytes bounds the length of a match, or is negative.
func mostBytes(tree *resyntax.Regexp) (most int) {
	switch tree.Op {
	case resyntax.OpStar, resyntax.OpPlus, resyntax.OpRepeat:
		return -1
	case resyntax.OpLiteral:
		return len(tree.Rune) * utf8.UTFMax
	case resyntax.OpCharClass, resyntax.OpAnyChar, resyntax.OpAnyCharNotNL:
		return utf8.UTFMax
	default:
		for _, part := range tree.Sub {
			width := mostBytes(part)
			if width < 0 {
				return -1
			}
			most += width
		}
		return most
	}
}

// quickSearch is the state of one search. Its memory is reused.
type quickSearch struct {
	*quickPattern
	text   string
	steps  int // left; negative once it has given up
	groups []int
}

// find returns what FindStringSubmatchIndex would, valid until the next call, unless it gives up.
func (s *quickSearch) find(q *quickPattern, groups int, text string) (match []int, done bool) {
	if q == nil || len(text) > longestQuickText {
		return nil, false
	}
	start, found := 0, strings.Index(text, q.literal)
	if found < 0 {
		return nil, true
	}
	if q.lead >= 0 {
		start = max(found-q.lead, 0)
	}
	s.quickPattern, s.text, s.steps = q, text, quickSteps*(len(text)+8)
	for i := range resize(&s.groups, max(2*groups+2, q.program.NumCap)) {
		s.groups[i] = -1
	}
	for ; start <= len(text) && (start == 0 || !q.anchored); start++ {
		if start < len(text) && text[start] >= utf8.RuneSelf {
			return nil, false
		}
		if s.groups[0] = start; s.run(uint32(q.program.Start), start) {
			return s.groups[:2*groups+2], s.steps >= 0
		}
	}
	return nil, true
}

// run reports whether the search is over, with a match from here or by giving up.
func (s *quickSearch) run(pc uint32, at int) bool {
	for s.steps--; s.steps >= 0; s.steps-- {
		inst := &s.program.Inst[pc]
		switch inst.Op {
		case resyntax.InstFail:
			return false
		case resyntax.InstMatch:
			s.groups[1] = at
			return true
		case resyntax.InstAlt, resyntax.InstAltMatch:
			if accepts := s.accepts[inst.Out]; accepts != nil && s.program.Inst[inst.Out].Out == pc {
				return s.repeat(accepts, inst.Arg, at)
			}
			if s.run(inst.Out, at) {
				return true
			}
			pc = inst.Arg
			continue
		case resyntax.InstCapture:
			return s.capture(inst, at)
		case resyntax.InstEmptyWidth:
			if !inst.MatchEmptyWidth(s.byteAt(at-1), s.byteAt(at)) {
				return false
			}
		case resyntax.InstNop:
		default:
			if at < len(s.text) && s.text[at] >= utf8.RuneSelf {
				return s.giveUp()
			}
			if at == len(s.text) || s.accepts[pc] == nil || !s.accepts[pc][s.text[at]] {
				return false
			}
			at++
		}
		pc = inst.Out
	}
	return true
}

func (s *quickSearch) capture(inst *resyntax.Inst, at int) bool {
	before := s.groups[inst.Arg]
	if s.groups[inst.Arg] = at; s.run(inst.Out, at) {
		return true
	}
	s.groups[inst.Arg] = before
	return false
}

// repeat takes as many accepted characters as let the instructions from next match.
func (s *quickSearch) repeat(accepts *[utf8.RuneSelf]bool, next uint32, from int) bool {
	end := from
	for ; end < len(s.text); end++ {
		c := s.text[end]
		if c >= utf8.RuneSelf {
			return s.giveUp()
		}
		if !accepts[c] {
			break
		}
	}
	for s.steps -= end - from; end >= from; end-- {
		if s.run(next, end) {
			return true
		}
	}
	return false
}

func (s *quickSearch) giveUp() bool {
	s.steps = -1
	return true
}

func (s *quickSearch) byteAt(i int) rune {
	if i < 0 || i >= len(s.text) {
		return -1
	}
	return rune(s.text[i])
}
