package shell

import (
	"bufio"
	"os"
	"os/exec"
	"testing"
)

func TestKillNineLeavesNoChild(t *testing.T) {
	if os.Getenv("BE_THE_VICTIM") != "" {
		r := New(Options{})
		server := run(t, r, Command{Script: "nohup env -i sleep 600 >/dev/null 2>&1 & echo $!"}).Output.Text
		run(t, r, Command{Script: "trap '' TERM HUP IO; sleep 600 & echo $S $! $$; wait", Env: []string{"S=" + server}, Stdout: os.Stdout})
		return
	}
	victim := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestKillNineLeavesNoChild$")
	victim.Env = append(os.Environ(), "BE_THE_VICTIM=1")
	out, err := victim.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := victim.Start(); err != nil {
		t.Fatal(err)
	}
	line, _ := bufio.NewReader(out).ReadString('\n')
	children := pids(t, line)
	if len(children) != 3 || !alive(children[0]) {
		t.Fatalf("the victim printed %q", line)
	}
	_ = victim.Process.Kill()
	_ = victim.Wait()
	for _, pid := range children {
		eventually(t, "the child ended", func() bool { return !alive(pid) })
	}
}
