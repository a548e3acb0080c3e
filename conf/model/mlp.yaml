_target_: gradrace.models.mlp.MLP
hidden: [32]
activation: relu # or tanh
