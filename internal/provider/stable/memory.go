package stable

import "strings"

// vminfo's arg0 is by how much its statistic goes up.
func vminfo() []definition {
	args := takes("uint64_t")
	once := func(b base, when string) source { return on(b, when, "1") }
	const protection = "arg2 & 1" // of x86's error code
	transfer := func(name, direction, amount string) definition {
		const bio = "((struct bio *)(" + queuedBio + "))"
		return probe(name, args, on(raw("block_bio_queue"), "__pages["+bio+"] && __direction["+bio+"] == "+direction, strings.ReplaceAll(amount, "$", bio)))
	}
	return []definition{
		probe("as_fault", args, once(counter("page-faults-all-1"), "")),
		probe("maj_fault", args, once(counter("major-faults-all-1"), "")),
		probe("kernel_asflt", args, once(counter("page-faults-kernel-1"), "")),
		probe("prot_fault", args, once(raw("page_fault_user"), protection)),
		probe("cow_fault", args, once(entry("do_wp_page"), "")),
		probe("zfod", args, once(entry("do_anonymous_page"), "")),
		transfer("pgin", "B_READ", "1"), transfer("pgpgin", "B_READ", "__pages[$]"),
		transfer("pgout", "B_WRITE", "1"), transfer("pgpgout", "B_WRITE", "__pages[$]"),
		probe("fspgin", args, once(raw("mm_filemap_add_to_page_cache"), "")),
		probe("anonpgin", args, once(entry("swap_read_folio"), "")).or(once(entry("swap_readpage"), "")),
		probe("scan", args, on(raw("mm_vmscan_lru_shrink_inactive"), "arg1", "arg1")),
		probe("dfree", args, on(raw("mm_vmscan_lru_shrink_inactive"), "arg2", "arg2")),
	}
}
