"""Runs commands as other Unix users. It is started as root, and reads a JSON step from each line.

The users are only numbers, with no accounts. nbgrader asks for their names, so that is answered
here. Each command is a fork of this process, which saves importing nbgrader again.
"""

import gc
import json
import os
import pwd
import sys

import nbgrader.apps.nbgraderapp

import autograder.instructor.nbgrader_steps  # noqa: F401
import course_cli.main

PROGRAMS = {"nbgrader": nbgrader.apps.nbgraderapp.main, "course": course_cli.main.main}
pwd.getpwuid = lambda uid: pwd.struct_passwd((f"user{uid}", "", uid, uid, "", "", ""))

gc.freeze()  # Or each fork spends a second on copying and clearing all that was imported.

while line := sys.stdin.readline():
    uid, home, sys.argv = json.loads(line)
    if not (child := os.fork()):
        os.dup2(2, 1)
        os.setgroups([])
        os.setgid(uid)
        os.setuid(uid)
        os.chdir(home)
        os.environ["HOME"] = home
        sys.exit(PROGRAMS[sys.argv[0]]())
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
