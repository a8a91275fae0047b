name: scout-plan-build
description: Survey the code on a fast model, then plan and make a change on a smart one
stages:
  - name: scout
    model: fast
    read_only: true
    prompt: |
      Survey this project for someone who will plan the task below and has not seen the code.

      Task: {{input}}

      Report the files and functions involved, with paths and line numbers; how they work
      today; the conventions to follow; and how the project is built and tested. Quote the
      few lines that matter most. Say what you looked for and did not find. Propose nothing.

  - name: plan
    model: smart
    read_only: true
    prompt: |
      Plan the smallest change that does this task completely.

      Task: {{input}}

      A survey of the code follows. It was made quickly, so read what your plan rests on.

      {{scout.response}}

      Give numbered steps, each with its file and what changes there, tests included. End with
      the edge cases to get right, and the command that shows the task is done.

  - name: build
    model: smart
    till_done: true
    prompt: |
      Do this task by the plan below. Where the code proves the plan wrong, follow the code and
      say so. Run the tests that cover your change.

      Task: {{input}}

      Plan:
      {{plan.response}}
