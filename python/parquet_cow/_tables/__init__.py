"""What the table formats share. A change goes through three steps, which may run apart:

    plan      one snapshot's files and layout, with its features checked      plan.py
    rewrite   new files, by a worker that can be pickled and sent anywhere    worker.py
    commit    one snapshot, tried again for as long as races are harmless     plan.py

calls.py has the public calls, and change.py runs the steps in one process.
A format supplies a `Plan`, a `Layout` and a `History`.
"""
