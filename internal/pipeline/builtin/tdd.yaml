name: tdd
description: Write a test that fails, make it pass without touching it, then tidy up; needs --check
vars:
  # The files that hold tests. Another glob can be given with --set tests=GLOB.
  tests: "**/{*_test.*,*_spec.*,*.test.*,*.spec.*,test_*,conftest.py,*Test.*,*Tests.*,test,tests,__tests__,spec,testdata}"
model: smart
stages:
  - name: red
    focus: "{{vars.tests}}"
    check: "{{check}}"
    expect_fail: true
    prompt: |
      Write the fewest tests that pin down this behaviour, in the style of the project's tests:

      {{input}}

      Write no implementation. Run `{{check}}` and see the new tests fail because the behaviour
      is missing, not because of a mistake in them: nobody may change them after you. Report
      which tests you added and how they fail.

  - name: green
    till_done: true
    protect: "{{vars.tests}}"
    check: "{{check}}"
    prompt: |
      Make the failing tests pass with the simplest code that really has this behaviour, for
      other inputs as well as theirs:

      {{input}}

      The tests' author reports:
      {{red.response}}

  - name: refactor
    protect: "{{vars.tests}}"
    check: "{{check}}"
    prompt: |
      These files were just changed to make new tests pass:

      {{green.files}}

      Improve that code without changing what it does: remove repetition, choose clear names and
      follow the code around it. If it is clean already, change nothing and say so.
