// Package layers holds only tests: that imports run one way, and that each package says what it is for.
package layers
