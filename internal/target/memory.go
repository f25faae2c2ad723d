package target

import (
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/dowse/dowse/internal/procfs"
)

// ownScore is dowse's oom_score_adj from before GiveWay, if that has changed it.
var ownScore struct {
	sync.Mutex
	text []byte
}

// GiveWay makes dowse the first to be killed when memory runs out. Otherwise Linux picks the largest
// process, which is often the one that is traced. Whoever has given dowse protection is not overruled.
func GiveWay() {
	const own, first = "/proc/self/oom_score_adj", "1000"
	ownScore.Lock()
	defer ownScore.Unlock()
	text, _ := os.ReadFile(own) // other systems have none
	if score, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && score >= 0 && ownScore.text == nil {
		ownScore.text = text
		_ = os.WriteFile(own, []byte(first), 0) // a sandbox may refuse
	}
}

// keepScore undoes what a held command has inherited from GiveWay.
func keepScore(pid int) {
	ownScore.Lock()
	defer ownScore.Unlock()
	if ownScore.text != nil {
		_ = os.WriteFile(procfs.Path(pid, "oom_score_adj"), ownScore.text, 0) // it may have been killed
	}
}
