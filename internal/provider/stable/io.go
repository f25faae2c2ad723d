package stable

import (
	"cmp"

	"github.com/dowse/dowse/internal/engine/kernel"
	"github.com/dowse/dowse/internal/provider"
)

// queuedBio is that of block_bio_queue, which had the queue before it until Linux 5.11.
const queuedBio = "exists(args[1]) ? arg1 : arg0"

func io() []definition {
	// arg0 is the bio alone, for scripts to match on. The translators' has its outcome too.
	args := takes("bufinfo_t *<__io_t", "devinfo_t *<__io_t", "fileinfo_t *<__io_t")
	for i := range args {
		args[i].Word = 1
	}
	of := func(b base, when, bio, outcome string) source {
		return on(b, when, bio, "(uint64_t)("+bio+") | ("+outcome+")")
	}
	return []definition{
		probe("start", args, of(raw("block_bio_queue"), "", queuedBio, "0")),
		probe("done", args,
			of(biosOfRequest, "__completes[(struct bio *)arg2]", "arg2", "__IO_DONE | (arg1 ? __IO_FAILED : 0)"),
			of(raw("block_bio_complete"), "", "arg1", "__IO_DONE | (args[1]->bi_status ? __IO_FAILED : 0)")),
		probe("wait-start", args, of(entry("submit_bio_wait"), "", "arg0", "0")),
		probe("wait-done", args, of(after("submit_bio_wait"), "", "arg0", "__IO_DONE | (args[0]->bi_status ? __IO_FAILED : 0)")),
	}
}

// biosOfRequest fires as a request completes, for each bio that was merged into it, which is arg2.
func biosOfRequest(b Bases) ([]*provider.Probe, error) {
	p, err := b.Tracepoints.Base("block_rq_complete")
	first, _, firstErr := kernel.Member("request", "bio")
	next, _, nextErr := kernel.Member("bio", "bi_next")
	if err = cmp.Or(err, firstErr, nextErr); err != nil {
		return nil, err
	}
	p.Site.List = &provider.List{First: provider.Pointee{Address: provider.Context(0), Offset: first}, Next: next}
	p.Site.Args = []provider.Place{provider.Context(0), provider.Masked{X: provider.Context(1), Mask: 0xff}, provider.Item{}}
	p.Declare = nil
	return one(p, nil)
}
