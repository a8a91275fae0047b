package demo

// A step is one part of the tour.
type step struct {
	title, about string
	commands     []command
	// untouched are the files that must be as in the sample afterwards, for outcome to be true.
	untouched []string
	outcome   string
}

// A command is pcop's arguments, and the status that it must end with.
type command struct {
	args []string
	exit int
}

func steps() []step {
	return []step{{
		title: "One task",
		about: "The work counts as done when your check passes, not when the model says so.",
		commands: []command{
			{args: []string{"run", "A sum of 305 cents is priced wrongly", "--check", "sh test.sh"}},
			{args: []string{"jobs", "diff"}},
		},
	}, {
		title: "Many files at once",
		about: "A burst runs a task for each file, and checks each. This model will botch one.",
		commands: []command{{
			args: []string{"burst", "--files", "scripts/*.sh", "--op", "Replace backticks with $(...)", "--check", "sh -n {file}", "--retries", "1"},
			exit: 1,
		}},
		untouched: []string{"scripts/deploy.sh"},
		outcome:   "The broken edit is gone from deploy.sh, and the good ones stay.",
	}, {
		title:    "The cost",
		about:    "Every request is counted, and a job stops before it would pass its budget.",
		commands: []command{{args: []string{"cost", "--by", "job"}}},
	}, {
		title:     "Second thoughts",
		about:     "Any job can be taken back, with or without git.",
		commands:  []command{{args: []string{"undo"}}},
		untouched: []string{"scripts/backup.sh", "scripts/count.sh", "scripts/invoice.sh", "scripts/stock.sh"},
		outcome:   "The scripts have their old bytes again.",
	}}
}
