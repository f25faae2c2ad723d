// Package complete finishes half-typed probe descriptions and options, and holds the scripts by which
// shells ask for that.
//
// The scripts speak cobra's protocol. They are not cobra's own, which pass the line through eval, and so
// fail inside the open quote of a one-liner.
package complete

import "embed"

//go:embed shells
var scripts embed.FS

// Shells lists those that have a script.
func Shells() []string { return []string{"bash", "fish", "zsh"} }

// Script returns what a shell must load.
func Script(shell string) (text []byte, known bool) {
	text, err := scripts.ReadFile("shells/dowse." + shell)
	return text, err == nil
}
