# GuCNet's stage II: a head on the features that stage I cached.
head: gucnet
epochs: 50
batch_size: 32
optimizer: adam
learning_rate: 0.001
mixed_precision: false
