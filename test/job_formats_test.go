package test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"pcop/internal/testkit"
	"pcop/internal/testkit/modelserver"
)

// storedJob returns a user whose project and state are as an earlier release left them.
// A fixture is never rewritten: a new version of the format gets a new one.
func storedJob(t *testing.T, name string) *testkit.User {
	t.Parallel()
	user, fixture := testkit.NewUser(t), os.DirFS("testdata/formats/"+name)
	place := strings.NewReplacer("/fixture/project", user.Project, "/fixture/home", user.Home)
	for _, part := range [][2]string{{"project", ""}, {"job", "~/.local/state/pcop/jobs/" + name + "/"}} {
		err := fs.WalkDir(fixture, part[0], func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			data, err := fs.ReadFile(fixture, path)
			content, file := string(data), part[1]+strings.TrimPrefix(path, part[0]+"/")
			if strings.Contains(path, ".json") {
				content = place.Replace(content)
			}
			user.Write(file, content)
			if err != nil {
				return err
			}
			return os.Chmod(user.Path(file), 0o644)
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return user
}

func wantFiles(t *testing.T, user *testkit.User, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(user.Run("sh", "-c", "grep . *.txt").Stdout), " "); got != want {
		t.Errorf("the project holds %s, want %s", got, want)
	}
}

const storedProject = "a.txt:old b.txt:old c.txt:old gone.txt:old"

func TestAFinishedJobOfFormat1IsShownAndUndone(t *testing.T) {
	user := storedJob(t, "job-finished-v1")
	shown := user.Run("pcop", "jobs", "show")
	if shown.JSON("files_modified").Raw != `["a.txt","gone.txt","new.txt"]` || !shown.JSON("verified").Bool() || shown.JSON("response").Str != "Tidied." {
		t.Errorf("got %s", shown.Stdout)
	}
	if patch := user.Run("pcop", "jobs", "diff").Stdout; !strings.Contains(patch, "+++ b/a.txt\n@@ -1 +1 @@\n-old\n+new\n") {
		t.Errorf("the patch is %s", patch)
	}
	user.Run("pcop", "undo")
	wantFiles(t, user, storedProject)
}

// The job was killed with a.txt done, a command half way through b.txt, and another stage in mid-conversation.
func TestAHalfDoneJobOfFormat1IsResumedAndUndone(t *testing.T) {
	user := storedJob(t, "job-killed-v1")
	if shown := user.Run("pcop", "jobs", "show"); shown.JSON("state").Str != "died" || shown.JSON("progress.items.pending").Int() != 2 {
		t.Errorf("got %s", shown.Stdout)
	}
	server := modelserver.Play(t, `{"match": "Mark (?P<file>\\S+)", "tool": "bash", "args": {"command": "echo mark >> {{file}}"}}`,
		`{"text": "Marked."}`, `{"when": "now goes on", "text": "Noted."}`)
	user.Use(server, modelserver.Anthropic)
	if out := user.Run("pcop", "resume", "-m", "claude-haiku"); !out.JSON("verified").Bool() || server.Totals().Requests != 5 {
		t.Errorf("after %d requests: %s", server.Totals().Requests, out.Stdout)
	}
	wantFiles(t, user, "a.txt:old a.txt:mark b.txt:old b.txt:mark c.txt:old c.txt:mark gone.txt:old note.txt:new")
	user.Run("pcop", "undo")
	wantFiles(t, user, storedProject)
}
