#!/bin/sh
# Prints an amount of cents as dollars.
printf '$%d.%d\n' $(($1 / 100)) $(($1 % 100))
