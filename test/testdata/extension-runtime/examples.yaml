# How each example in Pi's package is tried. extensions_peers_test.go says what the keys mean,
# and writes the table in docs/extension-compatibility.md from this file.

auto-commit-on-exit:
  does: Commits the work when the session ends
  model: [{tool: write, args: {path: a.txt, content: a}}, {text: Added a}]
  steps: [Add a]
  after: git log -1 --format=%s --name-only
  want: ["[pi] Added a", a.txt]
bash-spawn-hook:
  does: Wraps `bash` with a changed command and environment
  before: echo 'export FROM_PROFILE=yes' > ~/.profile
  model: [{tool: bash, args: {command: echo $PI_SPAWN_HOOK $FROM_PROFILE}}, {text: Done}]
  steps: [Go]
  want: [1 yes]
bookmark:
  does: Labels the last reply, and removes the label
  steps: [Hello, /bookmark here, /unbookmark, /unbookmark]
  want: ["Removed bookmark: here", No bookmarked entry]
claude-rules:
  does: Lists rule files in the system prompt
  before: mkdir -p .claude/rules/api && echo Be brief > .claude/rules/api/style.md
  steps: [Hello]
  system: ["- .claude/rules/api/style.md"]
  want: [Found 1 rule]
commands:
  does: Lists the slash commands in a dialog
  answers: [/commands - List available slash commands, "true"]
  steps: [/commands extension]
  want: [View source path]
confirm-destructive:
  does: Asks before a new session, and cancels it
  answers: ["false", "true"]
  steps: [Hello, '{"type": "new_session"}', '{"type": "new_session"}', Again]
  want: [Clear cancelled, '"cancelled":true', '"cancelled":false']
custom-compaction:
  does: Writes the summary with another model
  model: [{text: One}, {text: Two}, {model: gemini-2.5-flash, expect: "[User]: First", text: Flash's summary}]
  steps: [First, Second and a good deal longer than the first, '{"type": "compact"}']
  want: ["summary: Flash's summary"]
debug-provider:
  does: Stores the provider's raw stream events in the session
  steps: [/debug-provider on, Hello]
  blur: '"ping",'
  want: [debug-provider-events, content_block_delta]
dirty-repo-guard:
  does: Stops a new session while files are uncommitted
  before: touch dirty.txt
  answers: ["No, let me commit first"]
  steps: ['{"type": "new_session"}']
  want: [1 uncommitted file, '"cancelled":true']
dynamic-resources:
  does: Adds a skill and a template
  steps: [/dynamic]
  system: [Example skill loaded from resources_discover]
  want: [Summarize the current repository]
dynamic-tools:
  does: Registers tools during the session
  model: [{tool: echo_session, args: {message: a}}, {tool: shout, args: {message: b}}, {text: Done}]
  steps: [/add-echo-tool shout, Go]
  want: ["[session] a", "[shout] b"]
event-bus:
  does: Passes events between extensions
  steps: [/emit ahoy]
  want: [Session started, "Event from /emit command: ahoy"]
file-trigger:
  does: Starts a turn when a watched file changes
  replace: [/tmp/agent-trigger.txt, trigger.txt]
  before: touch trigger.txt
  steps: [wait Watching, $ echo Wake up >> trigger.txt, wait agent_settled]
  want: ["sent user: External trigger: Wake up"]
git-checkpoint:
  does: Restores the code of an earlier turn at a fork
  with: |
    export default (pi) => {
      let first;
      pi.on("tool_result", (_event, ctx) => void (first ??= ctx.sessionManager.getLeafId()));
      pi.registerCommand("back", { handler: async (_args, ctx) => void (await ctx.fork(first, { position: "at" })) });
    };
  before: echo old > a.txt && git add a.txt && git commit -qm a
  model:
    - {tool: bash, args: {command: echo checkpoint > a.txt}}
    - {tool: bash, args: {command: "echo old > a.txt; echo undone; sleep 60"}}
  answers: ["Yes, restore code to that point"]
  steps: ['{"type": "prompt", "message": "Go"}', wait undone\n, /back]
  only: ["ui ", "after: "]
  after: cat a.txt
  want: [Code restored, "after: checkpoint"]
git-merge-and-resolve:
  does: Merges upstream, and sends the conflicts to the model
  before: >-
    echo base > a.txt && git add a.txt && git commit -qm base && git clone -q . ../upstream && git remote add origin ../upstream &&
    (cd ../upstream && echo theirs > a.txt && git commit -qam theirs) && echo ours > a.txt && git commit -qam ours && git fetch -q && git branch -qu origin/main
  model: [{text: Hi}, {tool: bash, args: {command: echo both > a.txt && git commit -qam merged}}, {text: Resolved}]
  steps: [Hello]
  want: ["a.txt:1-5 (ours 2, theirs 4)"]
hello:
  does: Adds a tool
  model: [{tool: hello, args: {name: Ada}}, {text: Done}]
  steps: [Greet]
  want: ["Hello, Ada!"]
inline-bash:
  does: Expands `!{command}` in a prompt
  steps: ["Six is !{expr 2 + 4}"]
  want: ["sent user: Six is 6"]
input-transform:
  does: Rewrites some input, and answers some itself
  steps: [ping, "?quick Why"]
  want: [pong, "sentences: Why"]
input-transform-streaming:
  does: Adds the diff's summary to a prompt
  before: echo old > a.txt && git add a.txt && git commit -qm a && echo new > a.txt
  steps: [Review my changes]
  want: [1 file changed]
model-status:
  does: Shows the model when it changes
  steps: ['{"type": "set_model", "provider": "test", "modelId": "large"}']
  want: ["Model: test/large"]
notify:
  does: Sends the terminal a notification when the agent is done
  steps: [Hello]
  stderr: ["\e]777;notify;Pi;Ready for input"]
permission-gate:
  does: Asks before a dangerous command
  before: mkdir scrap
  model: [{tool: bash, args: {command: rm -r scrap}}, {tool: bash, args: {command: rm -r scrap && echo gone}}, {text: Done}]
  answers: ["No", "Yes"]
  steps: [Tidy]
  want: [Blocked by user, gone]
pirate:
  does: Switches an addition to the system prompt on
  steps: [/pirate, Hello]
  system: [PIRATE MODE]
plan-mode:
  does: Plans read-only, then tracks the steps
  lacks: its shortcut
  args: [--plan]
  model:
    - {tool: bash, args: {command: touch a.txt}}
    - {text: "Plan:\n1. Create the first file\n2. Check the first file"}
    - {text: Ready}
    - {tool: write, args: {path: a.txt, content: a}}
    - {text: "[DONE:1] [DONE:2]"}
  answers: [Execute the plan (track progress)]
  steps: [Plan it]
  want: [command blocked, 0/2, 2/2, "tools: bash find grep ls read"]
preset:
  does: Sets the model, tools and instructions by name
  lacks: its picker and shortcut
  before: >-
    echo '{"review": {"provider": "test", "model": "large", "thinkingLevel": "high", "tools": ["read"], "instructions": "Only review."}}' > ~/.pi/agent/presets.json
  args: [--preset, review]
  steps: [Hello]
  system: [Only review.]
  want: ["large tools: read"]
prompt-customizer:
  does: Adds a section that depends on the active tools
  args: [--tools, read]
  steps: [Hello]
  system: ["<tool_guidance>\n- Use `read` for file contents", "in chunks.\n</tool_guidance>"]
protected-paths:
  does: Blocks writes to some paths
  model: [{tool: write, args: {path: node_modules/a.js, content: a}}, {text: Done}]
  steps: [Go]
  want: [is protected]
provider-payload:
  does: Logs each request and response
  before: mkdir .pi
  steps: [Hello]
  after: grep -o -e '^  "model".*' -e '^\[200\]' .pi/provider-payload.log
  want: ['"model": "small"', "[200]"]
reload-runtime:
  does: Reloads the extensions from a tool
  with: |
    export default (pi) => pi.on("session_start", (event, ctx) => ctx.ui.notify(`started by ${event.reason}`));
  model: [{tool: reload_runtime, args: {}}]
  steps: [Reload, wait started by reload]
  want: [Reload requested]
rpc-demo:
  does: Uses every dialog and display of RPC
  answers: [typed, "one\ntwo"]
  steps: [Hello, /rpc-input, /rpc-editor, /rpc-prefill]
  want: [Turn 1 done, "You entered: typed", (2 lines), set_editor_text, Loaded and ready]
send-user-message:
  does: Sends prompts from commands
  steps: [/ask Why, wait agent_settled, /askwith How, wait agent_settled]
  want: ["sent user: Why", "User request: How"]
session-name:
  does: Names the session
  steps: [/session-name Tides, /session-name]
  want: ["Session: Tides"]
shutdown-command:
  does: Exits from a tool
  model: [{tool: finish_and_exit, args: {}}, {text: Bye}]
  steps: [Finish, exit]
  want: [Shutdown requested]
ssh:
  does: Runs the tools on another machine (tried with a stand-in for `ssh`)
  before: mkdir ../remote && printf '#!/bin/sh\nshift\ncd ../remote && exec sh -c "$*"\n' > ~/bin/ssh
  args: [--ssh, somewhere]
  model:
    - {tool: write, args: {path: a.txt, content: "one\n"}}
    - {tool: edit, args: {path: a.txt, edits: [{oldText: one, newText: two}]}}
    - {tool: read, args: {path: a.txt}}
    - {tool: bash, args: {command: "ls; exit 3"}}
    - {text: Done}
  steps: [Go, '{"type": "bash", "command": "cat a.txt"}']
  only: ["ui ", "tool ", "output: ", "after: "]
  after: cat ../remote/a.txt; ls
  want: ["after: two", "output: two", exited with code 3]
status-line:
  does: Shows the turn in the footer
  steps: [Hello]
  want: [Turn 1 complete]
structured-output:
  does: Ends the run with a tool's result
  lacks: its renderer
  model: [{tool: structured_output, args: {headline: Done, summary: All of it, actionItems: []}}]
  steps: [Report]
  want: ["Saved structured output: Done"]
subagent:
  does: Hands a task to another pcop
  lacks: its renderer
  before: >-
    mkdir -p ~/.pi/agent/agents && printf -- '---\nname: scout\ndescription: Looks\ntools: read\n---\nYou are a scout.\n' > ~/.pi/agent/agents/scout.md
  model: [{tool: subagent, args: {agent: scout, task: Look}}, {text: Done}, {system: You are a scout., text: Nothing in sight}]
  steps: [Delegate]
  want: ["tool subagent: Nothing in sight"]
system-prompt-header:
  does: Shows the system prompt's length
  steps: [Hello]
  blur: System. \d+
  want: [chars]
timed-confirm:
  does: Dismisses a dialog when its time is up
  replace: ["5000", "50"]
  answers: [none, none, "true"]
  steps: [/timed, /timed-signal, /timed-select]
  want: [Cancelled or timed out, Dialog timed out]
titlebar-spinner:
  does: Spins in the window's title while the agent works
  model: [{tool: bash, args: {command: "until [ -e go ]; do sleep 0.01; done"}}, {text: Done}]
  steps: ['{"type": "prompt", "message": "Go"}', wait ⠙ π, $ touch go, wait agent_settled]
  only: ["ui setTitle π"]
  want: [π - project]
todo:
  does: Keeps a list in tool results, and rebuilds it from the session
  lacks: its list view and renderer
  model: [{tool: todo, args: {action: add, text: Sweep}}, {text: Added}, {tool: todo, args: {action: list}}, {text: Listed}]
  steps: [Add, '{"type": "clone"}', List]
  want: ["[ ] #1: Sweep"]
tool-override:
  does: Replaces `read` with one that logs and refuses
  before: echo text > a.txt && echo '{}' > secrets.json
  model: [{tool: read, args: {path: a.txt}}, {tool: read, args: {path: secrets.json}}, {text: Done}]
  steps: [Go]
  after: cut -d' ' -f2 ~/.pi/agent/read-access.log
  want: [Access denied, ALLOWED, BLOCKED]
trigger-compact:
  does: Compacts from a command
  model: [{text: One}, {text: Two}, {match: <conversation>|<transcript>, loop: true, text: A summary}]
  steps: [First, Second and a good deal longer than the first, /trigger-compact, wait Compaction completed]
  only: ["ui "]
  want: [Compaction completed]
truncated-tool:
  does: Cuts a long result, and keeps the whole in a file (tried with a stand-in for `rg`)
  lacks: its renderer
  before: printf '#!/bin/sh\nseq 2500\n' > ~/bin/rg
  model: [{tool: rg, args: {pattern: x}}, {text: Done}]
  steps: [Search]
  blur: pi-rg-\w+
  want: [showing 2000 of 2500 lines]
widget-placement:
  does: Shows text above and below the editor
  steps: [Hello]
  want: [belowEditor]
with-deps:
  does: Imports an npm package
  model: [{tool: parse_duration, args: {duration: 2 days}}, {text: Done}]
  steps: [Go]
  want: [172800000 milliseconds]

# These act only on a terminal, where they are tried in pcop alone.

custom-footer:
  does: Shows the tokens used below the editor
  lacks: hiding pcop's own footer
  model: [{text: Hi.}]
  terminal: [Hello, wait Hi., /footer, wait ↑100 ↓30]
custom-header: {does: Shows a header above the editor, lacks: its colours, terminal: [wait coding agent v1.11.0]}
entry-renderer: {does: Draws a session entry, terminal: [/status-card All green, "wait [status] All green"]}
message-renderer: {does: Draws a custom message, terminal: [/status warn Disk low, "wait [WARN] Disk low"]}
handoff:
  does: Has the model write a prompt for a new session
  model: [{text: Hi.}, {when: Goal for New Thread, text: Carry on from here}]
  terminal: [Hello, wait Hi., /handoff Finish it, wait Edit handoff prompt, "", wait Handoff ready]
project-trust:
  does: Asks whether to trust the project, in place of pcop's own question
  before: mkdir -p .pi/extensions && echo 'export default (pi) => pi.on("session_start", (_e, ctx) => ctx.ui.notify("own code ran"))' > .pi/extensions/own.ts
  terminal: [wait Trust with note, "", wait own code ran]
qna:
  does: Puts the last reply's questions in the editor
  model: [{text: "Which port?"}, {when: "Which port?", text: "Q: the port"}]
  terminal: [Hello, "wait Which port?", /qna, "wait Q: the port"]
hidden-thinking-label:
  does: Renames hidden thinking
  model: [{thinking: Hmm, text: Hi.}]
  terminal: [Hello, wait Pondering...]
working-indicator:
  does: Changes the spinner
  model: [{error: stall}]
  terminal: [/working-indicator dot, wait set to, Hello, wait ●]
working-message-test:
  does: Changes the words beside the spinner
  model: [{error: stall}]
  terminal: [Hello, wait Working... (custom)]

# These load, but cannot do what they are for. pcop must say so.

border-status-editor: {needs: a custom editor, terminal: [wait ctx.ui.setEditorComponent]}
built-in-tool-renderer: {needs: tool renderers, terminal: [wait renderCall or renderResult]}
github-issue-autocomplete:
  needs: autocomplete providers
  before: git remote add origin https://github.com/example/example && printf '#!/bin/sh\necho []\n' > ~/bin/gh
  terminal: [wait ctx.ui.addAutocompleteProvider]
interactive-shell: {needs: handing the terminal to a command, terminal: ["!i true", wait does not provide tui.stop]}
mac-system-theme: {needs: themes, terminal: [wait ctx.ui.setTheme]}
minimal-mode: {needs: tool renderers, terminal: [wait renderCall or renderResult]}
modal-editor: {needs: a custom editor, terminal: [wait ctx.ui.setEditorComponent]}
overlay-qa-tests: {needs: &keys components that read keys, terminal: [/overlay-anchors, &refusal wait a component that reads keys]}
overlay-test: {needs: *keys, terminal: [/overlay-test, *refusal]}
question:
  needs: *keys
  model: [{tool: question, args: {question: Which, options: [{label: This}]}}, {text: Done}]
  terminal: [Ask, wait does not provide Editor]
questionnaire:
  needs: *keys
  model: [{tool: questionnaire, args: {questions: [{id: a, prompt: Which, options: [{value: a, label: This}]}]}}, {text: Done}]
  terminal: [Ask, wait does not provide Editor]
rainbow-editor: {needs: a custom editor, terminal: [wait ctx.ui.setEditorComponent]}
snake: {needs: *keys, terminal: [/snake, *refusal]}
space-invaders: {needs: *keys, terminal: [/invaders, *refusal]}
summarize: {needs: *keys, terminal: [Hello, wait Hi., /summarize, *refusal]}
tic-tac-toe: {needs: *keys, terminal: [/tic-tac-toe, *refusal]}
tools: {needs: *keys, terminal: [/tools, wait does not provide getSettingsListTheme]}

# These are refused, by name.

custom-provider-anthropic: {needs: a provider with its own login and streaming, refused: pi.registerProvider with oauth}
custom-provider-gitlab-duo: {needs: a provider with its own login and streaming, refused: pi.registerProvider with oauth}
doom-overlay: {needs: "`node:zlib`, WebAssembly and components that read keys", refused: node:zlib}
gondolin: {needs: an npm package that runs a virtual machine from Node, refused: "@earendil-works/gondolin"}
jev-router: {needs: virtual models, refused: pi.registerVirtualModel}
