"""What a design must keep to, in plain words. `world/observer.py` says it exactly."""

BEHAVIOUR = {
    "one-cancel": "A trigger queues exactly one cancel, before any local cancellation, unless the "
    "prompt was withdrawn.",
    "grace-kept": "After a trigger, the seal comes only on the answer, end of output, a failed "
    "prompt write, abort or grace expiry.",
    "evidence-kept": "What was read before the seal is in the outcome, and stays there.",
    "within-budget": "From trigger to done a timer is always armed, and the durations armed sum "
    "to at most `cleanup`.",
    "turn-ends": "A turn that has a wall deadline, or was triggered, ends, with no fairness asked "
    "of the agent.",
    "timeout-stays": "A deadline stays a timeout.",
    "nothing-invented": "Tool statuses and stop reasons come only from the agent, and usage only "
    "from a spend carrier.",
    "limits-told": "Each of the four limit causes is answered as a limit, never `end_turn`.",
    "exact-cause": "With no trigger, the exact cause reaches the stop condition.",
    "cancel-answered": "If a conforming agent answers after reading a cancel, it answers "
    "`cancelled`.",
    "turns-apart": "No cancel, timer, update or answer of one turn acts on the next.",
    "permissions-answered": "Each permission request has one answer queued, and no grant is queued "
    "after a trigger.",
    "success-earned": "Every outcome has a verdict. Only finished work is answered `end_turn`, and "
    "only that answer, with no trigger, is `completed`.",
    "agent-tidy": "A conforming agent cancels its engine on reading a cancel, and closes its tool "
    "calls before it answers.",
}

STRUCTURE = {
    "reachable": "Every state and every rule is reachable.",
    "no-overlap": "No two rules apply at once.",
    "complete": "Every event in every state has a rule, or is declared impossible and never "
    "happens.",
}

PROPERTIES = BEHAVIOUR | STRUCTURE
