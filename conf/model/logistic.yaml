_target_: gradrace.models.logistic.Logistic
