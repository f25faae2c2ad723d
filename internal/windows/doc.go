// Package windows is the parent of what reads ETW's traces and Windows's symbols. It holds only the
// tests of the whole program over those traces, which need no privilege; make test-wine runs them on
// the Windows build too.
//
//	etl ─────▶ etw.Record ─▶ source ─▶ event.Source
//	logger ─▶                  ▲
//	symstore ─▶ symfile ─▶ names
package windows
