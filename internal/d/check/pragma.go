package check

import (
	"slices"
	"strings"

	"github.com/dowse/dowse/internal/d/diag"
	"github.com/dowse/dowse/internal/d/syntax"
	"github.com/dowse/dowse/internal/option"
)

// ApplyPragma checks the form of a pragma as the parser meets it, and sets the option if it is
// one, since options change how the rest is read.
func ApplyPragma(p *syntax.Pragma, options *option.Options) error {
	malformed := func(form string) error {
		return diag.Errorf(p.Pos, "D_PRAGMA_MALFORM", "this pragma is written #pragma D %s", form)
	}
	if len(p.Words) == 0 {
		return malformed("option NAME[=VALUE]")
	}
	switch words := p.Words[1:]; p.Words[0] {
	case "option":
		name, value, _ := strings.Cut(strings.TrimSuffix(strings.Join(words, " "), ";"), "=")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if len(words) == 0 || strings.Contains(name, " ") || strings.Contains(value, " ") && value[0] != '"' {
			return malformed("option NAME[=VALUE]")
		}
		if err := options.SetFromScript(name, strings.Trim(value, `"`)); err != nil {
			return diag.Errorf(p.Pos, "D_PRAGMA_OPTSET", "%v", err)
		}
	case "attributes":
		if len(words) < 2 {
			return malformed("attributes NAME/DATA/CLASS IDENTIFIER")
		}
		if _, err := parseAttributes(words[0]); err != nil {
			return diag.Errorf(p.Pos, "D_PRAGMA_INVAL", "%v", err)
		}
	case "binding":
		if len(words) != 2 || !strings.HasPrefix(words[0], `"`) {
			return malformed(`binding "VERSION" IDENTIFIER`)
		}
	case "depends_on":
		if len(words) != 2 {
			return malformed("depends_on library|provider|module NAME")
		}
		if !slices.Contains([]string{"library", "provider", "module"}, words[0]) {
			return diag.Errorf(p.Pos, "D_PRAGMA_INVAL", "a dependency is on a library, a provider or a module, not a %s", words[0])
		}
	case "metric":
		if len(words) == 0 || !strings.HasPrefix(words[0], "@") {
			return malformed(metricForm)
		}
	case "error":
		return diag.Errorf(p.Pos, "D_PRAGERR", "%s", strings.Join(words, " "))
	case "ident", "line":
	default:
		return diag.Errorf(p.Pos, "D_PRAGMA_INVAL", "there is no #pragma D %s; to set an option, write #pragma D option %s", p.Words[0], p.Words[0])
	}
	return nil
}

// pragma checks what ApplyPragma left for when the script's names are known.
func (c *Checker) pragma(p *syntax.Pragma) {
	switch words := p.Words; words[0] {
	case "attributes", "binding":
		name := strings.TrimSuffix(words[2], ";")
		attributes, _ := parseAttributes(words[1])
		if words[0] == "attributes" {
			c.script.attributes[name] = attributes
		}
		c.deferred = append(c.deferred, func() {
			if name != "provider" && c.script.names[name] == nil {
				diag.Fail(p.Pos, "D_PRAGMA_UNUSED", "this pragma is for %s, which the script does not declare", name)
			}
		})
	case "metric":
		c.metric(p)
	case "depends_on":
		if words[1] == "library" {
			diag.Fail(p.Pos, "D_PRAGMA_DEPEND", "only a library can depend on another; a script sees them all")
		}
		if words[1] == "provider" && !slices.Contains(c.Probes.Names(), words[2]) {
			diag.Fail(p.Pos, "D_PRAGMA_DEPEND", "the script needs the provider %s, and there is none", words[2])
		}
	}
}
