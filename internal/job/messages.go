package job

import (
	"fmt"
	"strings"
)

// All that a job says to a model in its own words.
const (
	aloneInstruction    = "You work unattended: nobody can answer a question. End with a short report."
	readOnlyInstruction = "This task is read-only: change nothing."
	loopInstruction     = "Once all of the task is done, and not before, end your reply with %s on a line of its own."
	expectInstruction   = "Put %s on a line of its own only if that is your verdict; otherwise give your reasons."
	itemInstruction     = "Other workers are changing other files in this tree right now; leave those, and git's state, alone."

	resumeMessage     = "This task was stopped, and now goes on. Files may have changed since, so look before you edit, and redo nothing. The task:\n\n"
	escalationMessage = "Another model has worked on this task so far, and did not finish it. Take over.\n\n"
	goOnMessage       = "Go on with the task. If all of it is done, end your reply with %s on a line of its own."
	cutShortMessage   = "You were stopped: %v. See where the work stands, and go on in smaller steps."
	outageMessage     = "The provider was out of service for a while. Go on."
	protectedMessage  = "You changed nothing, and %s must stay as it is. Do the task another way."
	breachMessage     = "Protected files changed while a command of yours ran, and have been restored: %s. Do the task without changing them."
	mustFailMessage   = "The check passes, but at this point it must fail. Make it fail for the reason that the task gives."
	repairMessage     = "This was done to each of many files, one at a time:\n\n%s\n\nRepair what that broke, within those files.\n\n%s"

	checkFailedMessage = "The check `%s` failed. Fix the cause; do not weaken the check.\n\n%s"

	repeatedCallNote  = "[You keep making this call and getting this result. Try something else, or the task will be stopped.]"
	repeatedRoundNote = "You have now given the same reply twice and changed no file. Try something else, or the task will be stopped."
)

// instructions returns the task's lines for the system prompt. They are the same
// for every item of a burst, which keeps the prefix that providers cache.
func (t *task) instructions() string {
	lines := []string{aloneInstruction}
	if t.work.ReadOnly {
		lines = append(lines, readOnlyInstruction)
	} else if t.attach != "" {
		lines = append(lines, itemInstruction)
	}
	if t.work.Loop != nil {
		lines = append(lines, fmt.Sprintf(loopInstruction, t.work.Loop.signal()))
	}
	if t.work.Expect != "" {
		lines = append(lines, fmt.Sprintf(expectInstruction, t.work.Expect))
	}
	return strings.TrimSpace(strings.Join(append(lines, t.work.Instructions), "\n"))
}

// firstMessage returns the prompt, and the bounds that the work will be held to.
func (t *task) firstMessage() string {
	const mostShown = 400
	var bounds []string
	add := func(label, list string) {
		if list != "" && len(list) <= mostShown {
			bounds = append(bounds, label+list)
		}
	}
	add("Write only: ", t.scope.Focus.String())
	add("Must stay as it is: ", t.scope.Protect.String())
	if label := "Run for you at the end, and must pass: "; !t.work.ExpectFail {
		add(label, strings.Join(t.work.Checks, "; "))
	}
	return strings.TrimSpace(t.work.Prompt + "\n\n" + strings.Join(bounds, "\n"))
}
