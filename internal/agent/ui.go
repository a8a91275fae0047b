package agent

import "context"

// A UI lets hooks talk to the person at a front end. Where nobody is there,
// the UI is nil. It is safe for concurrent use.
type UI interface {
	// Ask shows a dialog and waits. If the person dismisses it or ctx ends, ok is false.
	// A confirmation is ok only if the answer was yes.
	Ask(ctx context.Context, d Dialog) (answer string, ok bool)
	// Show displays something and returns at once.
	Show(d Display)
}

// DialogKind names a kind of question, as Pi's RPC does.
type DialogKind string

// The kinds of question.
const (
	DialogSelect  DialogKind = "select"  // one of Options
	DialogConfirm DialogKind = "confirm" // yes or no; Text is the message
	DialogInput   DialogKind = "input"   // a line; Text is the placeholder
	DialogEditor  DialogKind = "editor"  // several lines; Text is the start
)

// A Dialog is a question.
type Dialog struct {
	Kind    DialogKind
	Title   string
	Text    string
	Options []string
}

// DisplayKind names a place on the screen, as Pi's RPC does.
type DisplayKind string

// The places.
const (
	DisplayNotify DisplayKind = "notify"          // Text, at a Level
	DisplayStatus DisplayKind = "setStatus"       // Text in the footer under Key; "" clears it
	DisplayWidget DisplayKind = "setWidget"       // Lines beside the editor under Key; nil clears it
	DisplayTitle  DisplayKind = "setTitle"        // Text as the window's title
	DisplayEditor DisplayKind = "set_editor_text" // Text in the editor

	// Only the terminal is sent these. An empty Text, or nil Lines, restores its own.
	DisplayWorking  DisplayKind = "setWorkingMessage"      // Text beside the spinner
	DisplaySpinner  DisplayKind = "setWorkingIndicator"    // Lines as the spinner's frames; an empty list hides it
	DisplayThinking DisplayKind = "setHiddenThinkingLabel" // Text in place of hidden thinking
)

// A Display is something to show.
type Display struct {
	Kind      DisplayKind
	Key       string
	Text      string
	Lines     []string
	Level     string // "info", "warning" or "error"
	Placement string // "aboveEditor" or "belowEditor"
}
