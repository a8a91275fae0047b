#!/bin/sh
open=`ls orders | wc -l`
echo "$open open orders"
