# Who races unless others are named. `optimizer=default` stands for these, and `all` for every one.
[adagrad, adam, adamw, amsgrad, gd, lbfgs, nesterov, newton, newton_ls, rmsprop, sgd]
